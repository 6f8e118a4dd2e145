import * as z from "zod";
import type { HomeServices } from "../fleet/services.ts";
import type { Peer } from "../peers/peers.ts";

declare module "../store/facts.ts" {
  interface Facts {
    card: { card: Card; at: number };
  }
}

export const CARD_MS = 15_000;
const SILENT_MS = 3 * CARD_MS;

/** What a node shows of itself to the others. */
export type Card = Omit<z.infer<typeof cardSchema>, "peers" | "agents"> & { peers: Peer[]; agents: { name: string }[] };
export type KnownNode = { node: string; card: Card; at: number; present: boolean };

const named = z.looseObject({ name: z.string().regex(/^[a-z][a-z\d-]*$/), state: z.string() });
const cardSchema = z.object({
  running: z.boolean(),
  /** The nodes that have the owner's authority on it. */
  owners: z.array(z.string()),
  peers: z.array(
    named.extend({ role: z.enum(["agent", "service"]), circle: z.string(), description: z.string(), cwd: z.string() }),
  ),
  agents: z.array(named),
  alerts: z.array(z.object({ key: z.string(), text: z.string(), raisedAt: z.number() })),
  questions: z.array(
    z.object({
      id: z.int(),
      agent: z.string(),
      kind: z.enum(["approval", "question"]),
      text: z.string(),
      options: z.array(z.string()),
      details: z.object({ descriptions: z.array(z.string()).optional(), multiple: z.boolean().optional() }).optional(),
    }),
  ),
  rooms: z.array(
    z.object({
      name: z.string(),
      topic: z.string(),
      agents: z.array(z.object({ agent: z.string(), muted: z.boolean(), answering: z.boolean() })),
      held: z.int(),
    }),
  ),
  /** The last commit of the shared notes that it has. */
  notes: z.string(),
});

export type DirectoryServices = Pick<HomeServices, "db" | "config" | "alerts" | "questions" | "changes">;

/** The other nodes as they last showed themselves. It is stored, so a node that is cut off can still address them. */
export class Directory {
  readonly #services: DirectoryServices;
  readonly #cards: Map<string, { card: Card; at: number }>;
  #peers: Peer[] | undefined;

  constructor(services: DirectoryServices) {
    this.#services = services;
    this.#cards = services.db.recallAll("card");
  }

  take(node: string, given: unknown, at: number): Card | undefined {
    const card = cardSchema.safeParse(given).data as Card | undefined;
    const unreadable = `The node ${node} is left out: this Relaygent cannot read its status. Run the same version on both.`;
    this.#services.alerts.set(`mesh:card:${node}`, given !== undefined && !card && unreadable);
    const names = (each: Card | undefined): string | undefined =>
      each?.peers.map(({ name, circle }) => `${name} ${circle}`).join();
    if (names(card) !== names(this.#cards.get(node)?.card)) {
      this.#services.db.remember("card", card && { card, at }, node);
    }
    if (card) this.#cards.set(node, { card, at });
    else this.#cards.delete(node);
    this.#peers = undefined;
    this.#mirror(node, card?.owners.includes(this.#services.config.mesh.node) ? card : undefined);
    this.#services.changes.emit("other");
    return card;
  }

  nodes(): KnownNode[] {
    const isPresent = (card: Card, at: number): boolean => card.running && Date.now() - at < SILENT_MS;
    return [...this.#cards].map(([node, { card, at }]) => ({ node, card, at, present: isPresent(card, at) }));
  }

  peers(): Peer[] {
    this.#peers ??= this.nodes().flatMap(({ node, card }) =>
      card.peers.map((peer) => ({ ...peer, name: `${peer.name}@${node}` })),
    );
    return this.#peers;
  }

  /** A node's alerts and questions become ours where its owner is, so that every surface here shows them. */
  #mirror(node: string, card: Card | undefined): void {
    const { alerts, questions } = this.#services;
    alerts.setAll(`node:${node}:`, new Map(card?.alerts.map(({ key, text }) => [key, `[${node}] ${text}`])));
    const session = `node:${node}`;
    const open = new Map(card?.questions.map((question) => [String(question.id), question]));
    for (const { id, session: from, call } of questions.open()) {
      if (from?.startsWith(`${session}:`) && !open.has(call ?? "")) questions.close(id, "withdrawn");
    }
    for (const [call, { agent, kind, text, options, details }] of open) {
      const own = `${session}:${call}`;
      if (!questions.wasAsked(own, text)) {
        questions.ask({ agent: `${agent}@${node}`, kind, text, options, details, session: own, call });
      }
    }
  }
}
