import { randomUUID } from "node:crypto";
import type { Bridge } from "../bridge/bridge.ts";
import { textOf } from "../calls.ts";
import type { ApiError, FinishedCall } from "../engine.ts";
import type { Client, Info, Message, Part } from "./api.ts";

/** The screen starts beside the server, and misses what is said before it listens. */
const SHOW_AFTER_MS = [0, 1500, 5000, 15_000];

/** The turns of the conversation that the relay runs. */
export class Conversation {
  readonly #bridge: Bridge;
  readonly #api: Client["_client"];
  /** The turn has failed or been cut short, so its end is no answer. */
  #cutShort = false;
  /** The relay's reply to the end of a turn, on its way back as a prompt. */
  #continuation: string | undefined;
  #prompted = false;
  window: number | undefined;
  answer = "";
  compactsByItself = false;

  constructor(bridge: Bridge, client: Client) {
    this.#bridge = bridge;
    this.#api = client._client;
  }

  async open(): Promise<void> {
    const bridge = this.#bridge;
    const { resumes, forks, prompt } = bridge.brief;
    const { data } = resumes
      ? await this.#api.get<Info>({ url: `/session/${resumes}` })
      : await this.#api.post<Info>({ url: forks ? `/session/${forks}/fork` : "/session", body: {} });
    // The relay resumes a session that has ended, and after a few tries goes on from the record.
    if (!data) return void process.kill(process.pid, "SIGTERM");
    bridge.busy = false;
    bridge.onWake((line) => bridge.busy || void this.#say(line));
    for (const ms of SHOW_AFTER_MS) setTimeout(() => void this.#show(), ms);
    await bridge.start(data.id, "launch");
    // OpenCode tries a server once, and the daemon may have been down at that moment.
    const servers = await this.#api.get<{ relaygent?: { status: string } }>({ url: "/mcp" });
    if (servers.data?.relaygent?.status === "failed") await this.#api.post({ url: "/mcp/relaygent/connect" });
    if (prompt) await this.#say(prompt);
  }

  async prompt({ id, sessionID }: Info, parts: Part[]): Promise<void> {
    const bridge = this.#bridge;
    const text = textOf(parts.filter(({ synthetic }) => !synthetic));
    if (!bridge.busy || text === this.#continuation) [this.#cutShort, this.answer] = [false, ""];
    if (text === this.#continuation) return bridge.note({ kind: "context", text });
    // A person has moved to another conversation.
    if (bridge.released && sessionID !== bridge.conversation) {
      await bridge.start(sessionID, this.#prompted ? "clear" : "launch");
    }
    const { refuse, context } = await bridge.exchange({ kind: "prompt", text, finishedTasks: null });
    if (refuse !== undefined) throw new Error(refuse);
    bridge.busy = this.#prompted = true;
    bridge.note({ kind: "typed", text });
    if (!context) return;
    const part = { id: `${parts.at(-1)?.id ?? `prt_${randomUUID()}`}r`, sessionID, messageID: id };
    parts.push({ ...part, type: "text", text: context, synthetic: true });
    bridge.note({ kind: "context", text: context });
  }

  /** Runs before a request. What the relay says is kept with the step's last call, and shown as a message after it. */
  async step(calls: FinishedCall[], messages: Message[]): Promise<void> {
    const bridge = this.#bridge;
    const anchor = calls.length
      ? messages.findLast(({ info }) => info.role === "assistant")?.parts.findLast(({ state }) => state)
      : undefined;
    if (anchor?.state) {
      const { refuse, context } = await bridge.exchange({ kind: "step", calls, window: this.window });
      if (refuse !== undefined) return this.abort();
      if (context) {
        anchor.state.metadata = { ...anchor.state.metadata, relaygent: context };
        const url = `/session/${anchor.sessionID}/message/${anchor.messageID}/part/${anchor.id}`;
        await this.#api.patch({ url, body: anchor });
        bridge.note({ kind: "context", text: context });
      }
    }
    const shown = messages.flatMap((message) => [message, ...message.parts.flatMap(saidAfter)]);
    if (shown.length > messages.length) messages.splice(0, Infinity, ...shown);
  }

  async endTurn(): Promise<void> {
    const bridge = this.#bridge;
    if (!bridge.busy) return;
    const { answer, window } = this;
    const reply = this.#cutShort ? {} : await bridge.send({ kind: "turn-end", answer, tasks: [], window });
    this.#continuation = reply.context;
    if (reply.context) await this.#say(reply.context);
    else bridge.busy = false;
  }

  failTurn(error: ApiError | "interrupted"): void {
    if (this.#cutShort || !this.#bridge.busy) return;
    this.#cutShort = true;
    if (error === "interrupted") void this.#bridge.send({ kind: "interrupt" });
    else this.#bridge.note({ kind: "error", error });
    void this.abort().then(() => (this.#bridge.busy = false));
  }

  async abort(): Promise<void> {
    this.#cutShort = true;
    await this.#api.post({ url: `/session/${this.#bridge.conversation}/abort` });
  }

  async #say(text: string): Promise<void> {
    const url = `/session/${this.#bridge.conversation}/prompt_async`;
    await this.#api.post({ url, body: { parts: [{ type: "text", text }] } });
  }

  async #show(): Promise<void> {
    await this.#api.post({ url: "/tui/select-session", body: { sessionID: this.#bridge.conversation } });
  }
}

function saidAfter({ id, sessionID, state }: Part): Message[] {
  const text = state?.metadata?.relaygent;
  if (!text) return [];
  return [{ info: { id, sessionID, role: "user" }, parts: [{ id, sessionID, messageID: id, type: "text", text }] }];
}
