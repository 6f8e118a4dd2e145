import { setTimeout as delay } from "node:timers/promises";
import type { Finding } from "../engines/engine.ts";
import type { Fleet } from "../fleet/fleet.ts";
import { causeOf } from "../inbox/alert-cause.ts";
import { backoffMs } from "../lib/backoff.ts";
import { messageOf, RelayError } from "../lib/errors.ts";
import { plural } from "../lib/text.ts";
import { listenUntil, within } from "../lib/waiting.ts";
import type { Exchange } from "../peers/exchange.ts";
import type { Peers } from "../peers/peers.ts";
import type { Runner } from "../relay/runner.ts";
import type { Rooms } from "../rooms/rooms.ts";
import { CARD_MS, type Card, Directory, type DirectoryServices } from "./directory.ts";
import { Link, type Receiver } from "./link.ts";
import { MessageSync, type SyncServices } from "./message-sync.ts";
import { type MoveServices, Moves } from "./moves.ts";
import { type NoteServices, NoteSharing } from "./notes.ts";

/** Every node gets every card, so changes are gathered. */
const GATHER_MS = { urgent: 50, routine: 2000 };
const RETRY_MS = { first: 200, longest: 5000 };
/** A shorter break is not worth an alert. */
const PATIENCE_MS = 15_000;

type NodeServices = DirectoryServices & SyncServices & MoveServices & NoteServices;

interface NodeParts extends Pick<Receiver, "call"> {
  fleet: Fleet;
  peers: Peers;
  exchange: Exchange;
  rooms: Rooms;
  statusOf(runner: Runner): { name: string };
}

/** This daemon as a node of the mesh: it keeps a link, and connects the inbox, the directory and the notes to it. */
export class MeshNode {
  readonly directory: Directory;
  readonly moves: Moves;
  readonly #services: NodeServices;
  readonly #parts: NodeParts;
  readonly #messages: MessageSync;
  readonly #notes: NoteSharing;
  readonly #left = new AbortController();
  #problem = "It is connecting.";
  #card = { text: "", at: 0, dueAt: Infinity, timer: undefined as NodeJS.Timeout | undefined };

  constructor(services: NodeServices, parts: NodeParts) {
    this.#parts = parts;
    this.#services = services;
    this.directory = new Directory(services);
    this.#messages = new MessageSync(services, parts.exchange);
    this.#notes = new NoteSharing(services, () => this.#publishCardIn(GATHER_MS.urgent));
    this.moves = new Moves(services, parts.fleet, (node, name, input) => this.call(node, name, input));
    parts.peers.remote = () => this.directory.peers();
    this.#listen();
    this.#keepConnected().catch(services.report);
    this.moves.resume();
    this.#notes.soon();
  }

  /** The settings have changed. */
  refresh(): void {
    this.#publishCardIn(GATHER_MS.urgent);
    this.#notes.soon();
  }

  async call(node: string, name: string, input: unknown): Promise<unknown> {
    const { link } = this.#messages;
    const known = this.directory.nodes().map((each) => each.node);
    if (!known.includes(node)) {
      throw new RelayError(
        `There is no other node named ${node}.`,
        `There is: ${known.join(", ") || "none yet"}.`,
        "down",
      );
    }
    if (!link) throw new RelayError(`The mesh is out of reach. ${this.#problem}`, "", "down");
    return link.call(node, name, input);
  }

  health(): Finding[] {
    const { link } = this.#messages;
    const waiting = this.#messages.waiting();
    const others = this.directory.nodes().map(({ node, present }) => (present ? node : `${node} (away)`));
    const standing = link
      ? `${this.#services.config.mesh.node} at ${link.server}, with ${others.join(", ") || "no other node yet"}.`
      : this.#problem;
    const text = `${standing}${waiting ? ` ${plural(waiting, "message")} to send.` : ""}`;
    return [{ name: "Mesh", level: link ? "ok" : "warn", text }];
  }

  async leave(): Promise<void> {
    const { link } = this.#messages;
    this.#left.abort();
    this.#parts.peers.remote = () => [];
    this.#services.alerts.clear("mesh");
    for (const kind of ["unsent", "card"]) this.#services.alerts.setAll(`mesh:${kind}:`, new Map());
    clearTimeout(this.#card.timer);
    const farewell = link?.publishCard(JSON.stringify({ ...this.#cardNow(), running: false }));
    // If it is not heard, the others take this node for silent a little later.
    await within(1000, Promise.allSettled([farewell]));
    await Promise.all([link?.close(), this.#notes.stop()]);
  }

  async #keepConnected(): Promise<void> {
    const { signal } = this.#left;
    for (let [failures, since] = [0, Date.now()]; !signal.aborted; failures++) {
      try {
        const link = await Link.open(this.#services.config.mesh);
        if (signal.aborted) return await link.close();
        this.#messages.link = link;
        this.#services.alerts.clear("mesh");
        this.#card.at = 0;
        this.#publishCardIn(0);
        this.#messages.flush();
        await link.serve({
          mail: (from, batch) => this.#messages.receive(from, batch),
          call: this.#parts.call,
          card: (node, card, at) => this.#takeCard(node, card, at),
        });
        this.#problem = `The connection to ${link.server} was lost.`;
      } catch (error) {
        this.#problem = messageOf(error);
      }
      if (this.#messages.link) [failures, since] = [0, Date.now()];
      this.#messages.link = undefined;
      if (signal.aborted) return;
      if (Date.now() - since > PATIENCE_MS) {
        this.#services.alerts.raise("mesh", `${this.#problem} Local agents go on, and messages for other nodes wait.`);
      }
      await delay(backoffMs(failures, RETRY_MS.first, RETRY_MS.longest), undefined, { signal }).catch(() => undefined);
    }
  }

  #listen(): void {
    const { inbox, alerts, questions, changes, runners } = this.#services;
    const on = listenUntil(this.#left.signal);
    const urgent = (): void => this.#publishCardIn(GATHER_MS.urgent);
    const follow = (runner: Runner): void => on(runner, "change", () => this.#publishCardIn(GATHER_MS.routine));
    for (const event of ["unread", "receipt"]) on(inbox, event, () => this.#messages.flush());
    for (const emitter of [alerts, questions]) on(emitter, "change", urgent);
    for (const event of ["joined", "left"]) on(changes, event, urgent);
    runners.forEach(follow);
    on(changes, "joined", follow);
    on(this.#parts.rooms, "said", () => this.#publishCardIn(GATHER_MS.routine));
    on(changes, "notes", () => this.#notes.soon());
    on(changes, "notice", (agent: string, body: string) => {
      // The owner may be at any of these nodes.
      for (const node of agent.includes("@") ? [] : this.#services.config.mesh.owners) {
        if (this.directory.nodes().some((each) => each.node === node)) {
          inbox.post({ agent: `human@${node}`, sender: "relay", source: agent, body });
        }
      }
    });
  }

  #takeCard(node: string, given: unknown, at: number): void {
    if (node === this.#services.config.mesh.node) return;
    const before = this.directory.nodes().find((each) => each.node === node)?.card.notes;
    const notes = this.directory.take(node, given, at)?.notes;
    if (notes && notes !== before && notes !== this.#notes.commit) this.#notes.soon(0);
  }

  #publishCardIn(ms: number): void {
    if (this.#left.signal.aborted || this.#card.dueAt <= Date.now() + ms) return;
    clearTimeout(this.#card.timer);
    this.#card.dueAt = Date.now() + ms;
    this.#card.timer = setTimeout(() => {
      this.#card.dueAt = Infinity;
      this.#publishCardIn(CARD_MS);
      const text = JSON.stringify(this.#cardNow());
      if (text === this.#card.text && Date.now() - this.#card.at < CARD_MS / 2) return;
      this.#messages.link?.publishCard(text).then(
        () => Object.assign(this.#card, { text, at: Date.now() }),
        () => this.#publishCardIn(GATHER_MS.routine),
      );
    }, ms).unref();
  }

  #cardNow(): Card {
    const { config, runners, alerts, questions, secrets } = this.#services;
    const { peers, rooms, statusOf } = this.#parts;
    return {
      running: true,
      owners: config.mesh.owners,
      peers: peers.local(),
      agents: [...runners.values()].map(statusOf),
      alerts: alerts.open().filter(({ key }) => causeOf(key).kind !== "node" && causeOf(key).kind !== "question"),
      questions: questions.open().flatMap(({ id, agent, kind, text, options, details: { descriptions, multiple } }) => {
        const details = { descriptions: descriptions?.map((each) => secrets.mask(each)), multiple };
        return agent.includes("@") ? [] : { id, agent, kind, text: secrets.mask(text), options, details };
      }),
      rooms: rooms.list().map((room) => rooms.stateOf(room)),
      notes: this.#notes.commit,
    };
  }
}
