import { appendFileSync, existsSync, mkdirSync, readFileSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { paragraphs } from "../../lib/text.ts";
import type { Call, Entry, Reply, Signal } from "../engine.ts";
import { refusalOf } from "../permissions/judge.ts";
import type { Rules } from "../permissions/rules.ts";
import { BRIEF_VARIABLE, type Brief, FILES } from "./protocol.ts";
import { connect, type Post, patiently } from "./request.ts";

const HOOK_MS = 60_000;

type Without<Union, Keys extends PropertyKey> = Union extends unknown ? Omit<Union, Keys> : never;
export type Said = Without<Signal, "event" | "conversation" | "transcript">;

/**
 * The session's half of an engine that loads code of ours. It runs inside that engine, from source, so it and all
 * that it imports use nothing but Node's own modules.
 */
export class Bridge {
  readonly brief: Brief;
  readonly post: Post;
  conversation = "";
  /** The predecessor has ended, and this session may act. */
  released = false;
  readonly #rules: Rules;
  #busy = false;
  #asking = 0;
  /** What a start hook was told, until a prompt takes it to the model. */
  #packet = "";

  constructor() {
    this.brief = JSON.parse(readFileSync(process.env[BRIEF_VARIABLE] ?? "", "utf8")) as Brief;
    this.#rules = JSON.parse(readFileSync(join(this.brief.folder, FILES.rules), "utf8")) as Rules;
    this.post = connect(this.brief);
    mkdirSync(this.brief.journals, { recursive: true });
  }

  get busy(): boolean {
    return this.#busy;
  }

  set busy(busy: boolean) {
    this.#busy = busy;
    this.#showPresence();
  }

  /** Says that a conversation begins, and waits for its packet. */
  async start(conversation: string, source: "launch" | "clear" | "compact"): Promise<void> {
    this.conversation = conversation;
    appendFileSync(this.#journal(), "");
    const parts = Array.from({ length: this.brief.parts }, (_, part) => this.#hold({ kind: "start", source, part }));
    this.#packet = paragraphs(...(await Promise.all(parts)).map(({ context }) => context));
    this.released = true;
  }

  /** The reply to a prompt or a step, with the packet if that is still to be given. */
  async exchange(said: Extract<Said, { kind: "prompt" | "step" }>): Promise<Reply> {
    if (!this.released) return { refuse: "Relaygent is holding this session until its predecessor has ended." };
    const reply = await this.send(said);
    if (reply.refuse !== undefined) return reply;
    const context = paragraphs(this.#packet, reply.context);
    this.#packet = "";
    return { context };
  }

  /** Whatever a request would follow waits for a daemon. The end of a turn does not, since the next daemon finds it. */
  send(said: Said): Promise<Reply> {
    if (said.kind !== "turn-end" && said.kind !== "interrupt") return this.#hold(said);
    return this.#hook(said, AbortSignal.timeout(HOOK_MS)).catch(() => ({}));
  }

  /** Why the call may not run, if so. The rules hold without a daemon, and a question waits for one. */
  refusalOf(call: Call, subagent?: string, cancel?: AbortSignal): Promise<string | undefined> {
    return refusalOf(this.#rules, call, false, () => this.ask(call, subagent, cancel));
  }

  async ask(call: Call, subagent?: string, cancel?: AbortSignal): Promise<Reply> {
    this.#asking++;
    this.#showPresence();
    const reply = await this.#hold({ kind: "permission", call, questions: null, subagent }, cancel);
    this.#asking--;
    this.#showPresence();
    return reply;
  }

  note(entry: Without<Entry, "at"> & { at?: number }, subagent?: string): void {
    appendFileSync(this.#journal(subagent), `${JSON.stringify({ at: Date.now(), ...entry })}\n`);
  }

  /** Calls `wake` with each line that the daemon posts. Returns what ends that. */
  onWake(wake: (line: string) => void): () => void {
    let last = "";
    const watcher = watch(this.brief.folder, (_, name) => {
      const file = join(this.brief.folder, FILES.wake);
      if (name !== FILES.wake || !existsSync(file)) return;
      const line = readFileSync(file, "utf8");
      if (line && line !== last) wake((last = line));
    });
    return () => watcher.close();
  }

  #hold(said: Said, cancel?: AbortSignal): Promise<Reply> {
    return patiently(async () => (cancel?.aborted ? {} : this.#hook(said, cancel)));
  }

  async #hook(said: Said, cancel?: AbortSignal): Promise<Reply> {
    const signal: Signal = { ...said, event: said.kind, conversation: this.conversation, transcript: this.#journal() };
    return JSON.parse(await this.post("/hook", signal, cancel)) as Reply;
  }

  #journal(subagent?: string): string {
    return join(this.brief.journals, subagent ? `agent-${subagent}.jsonl` : `${this.conversation}.jsonl`);
  }

  #showPresence(): void {
    writeFileSync(join(this.brief.folder, FILES.presence), this.#asking ? "waiting" : this.#busy ? "busy" : "idle");
  }
}
