import type { IPty } from "node-pty";
import { publicEnvironment } from "../../lib/environment.ts";
import { messageOf } from "../../lib/errors.ts";
import { mendPty } from "../../lib/pty.ts";
import type { ResultOf } from "../../verbs/index.ts";
import type { Context } from "../../verbs/verb.ts";
import type { Request, Update } from "./protocol.ts";

const PREFIX = "\x02";
/** How a terminal reports the right mouse button, alone and with Alt. */
const RIGHT_BUTTON = ["\x1b[<2;", "\x1b[<10;"];

export type TerminalNeeds = Pick<Context, "callAs" | "secrets">;

/** One page's view of an agent's pane: a tmux client of the pane's own size, deaf until the keyboard is taken. */
export class Terminal {
  readonly #context: TerminalNeeds;
  readonly #send: (update: Update) => void;
  #opening: AbortController | undefined;
  #pty: IPty | undefined;
  #keyboard = false;

  constructor(context: TerminalNeeds, send: (update: Update) => void) {
    this.#context = context;
    this.#send = send;
  }

  handle(request: Request): void {
    if (request.type === "keyboard") this.#keyboard = request.taken === true;
    if (request.type === "terminal-input" && this.#keyboard) this.#pty?.write(forPane(String(request.data)));
    if (request.type === "terminal-open" || request.type === "terminal-close") this.close();
    if (request.type !== "terminal-open") return;
    const { signal } = (this.#opening = new AbortController());
    this.#open(request.agent, signal).catch((error: unknown) => {
      if (!signal.aborted) this.#send({ type: "terminal-closed", reason: messageOf(error), unavailable: false });
    });
  }

  close(): void {
    this.#opening?.abort();
    this.#pty?.kill();
    this.#pty = undefined;
    this.#keyboard = false;
  }

  async #open(agent: string, signal: AbortSignal): Promise<void> {
    const library = await import("node-pty").catch(() => undefined);
    if (!library) {
      const reason =
        "The live terminal needs node-pty, which could not be built. Install make, g++ and python3, and Relaygent again.";
      return this.#send({ type: "terminal-closed", reason, unavailable: true });
    }
    const { socket, session, cols, rows } = (await this.#context.callAs(
      { role: "owner" },
      "attach",
      { agent },
      signal,
    )) as ResultOf<"attach">;
    if (signal.aborted) return;
    const args = ["-u", "-S", socket, "attach-session", "-f", "ignore-size", "-t", `=${session}`];
    mendPty();
    this.#pty = library.spawn("tmux", args, { name: "xterm-256color", cols, rows, cwd: "/", env: publicEnvironment() });
    this.#send({ type: "terminal-open", cols, rows });
    this.#pty.onData(
      (data) => signal.aborted || this.#send({ type: "terminal-output", data: this.#context.secrets.mask(data) }),
    );
    this.#pty.onExit(() => {
      if (signal.aborted) return;
      this.#pty = undefined;
      this.#send({ type: "terminal-closed", reason: "The terminal was detached.", unavailable: false });
    });
  }
}

/** Tmux's prefix and its menus could lead to another agent's session. Doubled, the prefix is a key like any other. */
function forPane(input: string): string {
  return RIGHT_BUTTON.some((report) => input.startsWith(report)) ? "" : input.replaceAll(PREFIX, PREFIX + PREFIX);
}
