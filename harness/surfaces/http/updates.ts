import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { type WebSocket, WebSocketServer } from "ws";
import type { Runner } from "../../relay/runner.ts";
import type { Context } from "../../verbs/verb.ts";
import { ALIVE_MS, type Request, type Update } from "./protocol.ts";
import { Terminal, type TerminalNeeds } from "./terminal.ts";

export type UpdateNeeds = TerminalNeeds &
  Pick<Context, "events" | "inbox" | "questions" | "alerts" | "reminders" | "changes" | "runners">;

const MAX_PAGES = 100;
const MAX_REQUEST_BYTES = 1 << 20;
/** A page that is this far behind is dropped. It reconnects and reads what it missed from the record. */
const MAX_BACKLOG_BYTES = 1 << 20;
/** Changes are gathered, so that pages never read while a step is still being answered. */
const GATHER_MS = 150;

/** Tells open pages that something has changed, and carries their terminals. */
export class Updates {
  readonly #context: UpdateNeeds;
  readonly #server = new WebSocketServer({ noServer: true, maxPayload: MAX_REQUEST_BYTES });
  #pending: { notes: boolean } | undefined;

  constructor(context: UpdateNeeds) {
    this.#context = context;
    const changed = (): void => this.#changed(false);
    const { events, inbox, questions, alerts, reminders, changes, runners, secrets } = context;
    events.on("added", changed);
    inbox.on("receipt", changed);
    questions.on("change", changed);
    alerts.on("change", changed);
    reminders.on("change", changed);
    changes
      .on("other", changed)
      .on("notice", changed)
      .on("settings", changed)
      .on("notes", () => this.#changed(true));
    const follow = (runner: Runner): void => {
      runner.on("change", changed).on("step", (finished, subagent) => {
        if (!this.#server.clients.size) return;
        const calls = finished.map(({ id, tool, input }) => ({
          id,
          tool,
          label: runner.engine.labelOf(tool, JSON.parse(secrets.stringify(input))),
          subagent,
        }));
        this.#broadcast({ type: "step", agent: runner.agent.name, calls });
      });
    };
    runners.forEach(follow);
    changes.on("joined", follow).on("joined", changed).on("left", changed);
  }

  accept(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    if (this.#server.clients.size >= MAX_PAGES) return void socket.destroy();
    this.#server.handleUpgrade(request, socket, head, (page) => {
      const terminal = new Terminal(this.#context, (update) => send(page, update));
      let answered = true;
      const pulse = setInterval(() => {
        if (!answered) return page.terminate();
        answered = false;
        page.ping();
        send(page, { type: "alive" });
      }, ALIVE_MS);
      page.on("pong", () => (answered = true)).on("error", () => page.terminate());
      page.on("message", (data: Buffer) => {
        try {
          terminal.handle(JSON.parse(data.toString()) as Request);
        } catch {
          page.close(1007, "That is not a request.");
        }
      });
      page.on("close", () => {
        clearInterval(pulse);
        terminal.close();
      });
    });
  }

  #changed(notes: boolean): void {
    if (!this.#server.clients.size) return;
    if (this.#pending) return void (this.#pending.notes ||= notes);
    const pending = (this.#pending = { notes });
    setTimeout(() => {
      this.#pending = undefined;
      this.#broadcast({ type: "changed", ...pending });
    }, GATHER_MS);
  }

  #broadcast(update: Update): void {
    for (const page of this.#server.clients) send(page, update);
  }
}

function send(page: WebSocket, update: Update): void {
  if (page.bufferedAmount > MAX_BACKLOG_BYTES) page.terminate();
  else page.send(JSON.stringify(update));
}
