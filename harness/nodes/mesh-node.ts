import { setTimeout as delay } from "node:timers/promises";
import { answerNode } from "../daemon/node-calls.ts";
import type { Finding } from "../engines/engine.ts";
import { messageOf, RelayError } from "../lib/errors.ts";
import { plural } from "../lib/text.ts";
import { listenUntil, within } from "../lib/waiting.ts";
import type { Runner } from "../relay/runner.ts";
import { described } from "../verbs/rooms.ts";
import { agentStatusOf } from "../verbs/status.ts";
import type { Context } from "../verbs/verb.ts";
import { CARD_MS, type Card, Directory } from "./directory.ts";
import { Link } from "./link.ts";
import { MessageSync } from "./message-sync.ts";
import { Moves } from "./moves.ts";
import { NoteSharing } from "./notes.ts";

/** Every node gets every card, so changes are gathered. */
const GATHER_MS = { urgent: 50, routine: 2000 };
const RETRY_MS = { first: 200, longest: 5000 };
/** A shorter break is not worth an alert. */
const PATIENCE_MS = 15_000;

/** This daemon as a node of the mesh: it keeps a link, and connects the inbox, the directory and the notes to it. */
export class MeshNode {
  readonly directory: Directory;
  readonly moves: Moves;
  readonly #context: Context;
  readonly #messages: MessageSync;
  readonly #notes: NoteSharing;
  readonly #left = new AbortController();
  #problem = "It is connecting.";
  #card = { text: "", at: 0, dueAt: Infinity, timer: undefined as NodeJS.Timeout | undefined };

  constructor(context: Context) {
    this.#context = context;
    this.directory = new Directory(context);
    this.#messages = new MessageSync(context, context.exchange);
    this.#notes = new NoteSharing(context, () => this.#publishCardIn(GATHER_MS.urgent));
    this.moves = new Moves(context, context.fleet, (node, name, input) => this.call(node, name, input));
    context.peers.remote = () => this.directory.peers();
    this.#listen();
    this.#keepConnected().catch(context.report);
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
      ? `${this.#context.config.mesh.node} at ${link.server}, with ${others.join(", ") || "no other node yet"}.`
      : this.#problem;
    return [
      {
        name: "Mesh",
        level: link ? "ok" : "warn",
        text: `${standing}${waiting ? ` ${plural(waiting, "message")} to send.` : ""}`,
      },
    ];
  }

  async leave(): Promise<void> {
    const { link } = this.#messages;
    this.#left.abort();
    this.#context.peers.remote = () => [];
    this.#context.alerts.clear("mesh");
    clearTimeout(this.#card.timer);
    if (link) {
      await within(
        1000,
        link.publishCard(JSON.stringify({ ...this.#cardNow(), running: false })).catch(() => undefined),
      );
    }
    await Promise.all([link?.close(), this.#notes.stop()]);
  }

  async #keepConnected(): Promise<void> {
    const context = this.#context;
    const { signal } = this.#left;
    for (let [failures, since] = [0, Date.now()]; !signal.aborted; failures++) {
      try {
        const link = await Link.open(context.config.mesh);
        if (signal.aborted) return await link.close();
        this.#messages.link = link;
        context.alerts.clear("mesh");
        this.#card.at = 0;
        this.#publishCardIn(0);
        this.#messages.flush();
        await link.serve({
          mail: (from, batch) => this.#messages.receive(from, batch),
          call: (from, name, input) => answerNode(context, from, name, input),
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
        context.alerts.raise("mesh", `${this.#problem} Local agents go on, and messages for other nodes wait.`);
      }
      await delay(Math.min(RETRY_MS.first * 2 ** failures, RETRY_MS.longest), undefined, { signal }).catch(
        () => undefined,
      );
    }
  }

  #listen(): void {
    const { inbox, alerts, questions, changes, runners } = this.#context;
    const on = listenUntil(this.#left.signal);
    const urgent = (): void => this.#publishCardIn(GATHER_MS.urgent);
    const follow = (runner: Runner): void => on(runner, "change", () => this.#publishCardIn(GATHER_MS.routine));
    for (const event of ["unread", "receipt"]) on(inbox, event, () => this.#messages.flush());
    for (const emitter of [alerts, questions]) on(emitter, "change", urgent);
    for (const event of ["joined", "left"]) on(changes, event, urgent);
    runners.forEach(follow);
    on(changes, "joined", follow);
    on(this.#context.rooms, "said", () => this.#publishCardIn(GATHER_MS.routine));
    on(changes, "notes", () => this.#notes.soon());
    on(changes, "notice", (agent: string, body: string) => {
      // The owner may be at any of these nodes.
      for (const node of agent.includes("@") ? [] : this.#context.config.mesh.owners) {
        if (this.directory.nodes().some((each) => each.node === node)) {
          inbox.post({ agent: `human@${node}`, sender: "relay", source: agent, body });
        }
      }
    });
  }

  #takeCard(node: string, given: unknown, at: number): void {
    if (node === this.#context.config.mesh.node) return;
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
    const context = this.#context;
    const { config, peers, runners, alerts, questions, secrets } = context;
    return {
      running: true,
      owners: config.mesh.owners,
      peers: peers.local(),
      agents: [...runners.values()].map((runner) => agentStatusOf(context, runner)),
      alerts: alerts.open().filter(({ key }) => !/^(node|question):/.test(key)),
      questions: questions
        .open()
        .flatMap(({ id, agent, kind, text, options }) =>
          agent.includes("@") ? [] : { id, agent, kind, text: secrets.mask(text), options },
        ),
      rooms: context.rooms.list().map((room) => described(context, room)),
      notes: this.#notes.commit,
    };
  }
}
