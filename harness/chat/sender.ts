import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { type Platform, TITLES } from "../config/chat.ts";
import { codeOf } from "../lib/errors.ts";
import { nameOf, type Place, policyOf } from "./access.ts";
import { type Adapter, ChatError, retryDelayMs } from "./adapter.ts";
import { discard } from "./files.ts";
import { plain } from "./markdown/render.ts";
import type { Address, Item, Outcome, Post, Staged } from "./outbox.ts";
import type { Needs } from "./parts.ts";
import { closeQuestions, type QuestionNeeds } from "./questions.ts";

type PostNeeds = QuestionNeeds & Needs<"places" | "agentThreads" | "render" | "telemetry">;
export type SenderNeeds = PostNeeds & Needs<"config" | "alerts" | "log" | "report" | "clock">;

/** Each platform allows a short burst above its rate. */
const BURST = 3;
/** Keeps all chats together under 30 a second, the lowest limit of any platform. */
const OVERALL_PACE_MS = 40;
const LOGIN_RETRY_MS = 60_000;

/** Works off one platform's outbox. It needs only the token, so it goes on while the socket is down. */
export class Sender {
  readonly #parts: SenderNeeds;
  readonly #platform: Platform;
  readonly #adapter: Adapter;
  readonly #signal: AbortSignal;
  /** Called when a lane gets stuck or free. */
  readonly #onChange: () => void;
  readonly #running = new Map<string, Promise<void>>();
  /** Since when each lane has been failing, and why. */
  readonly #stuck = new Map<string, { since: number; error: ChatError }>();
  /** When each chat's allowance is whole again. */
  readonly #rested = new Map<string, number>();

  constructor(parts: SenderNeeds, platform: Platform, adapter: Adapter, signal: AbortSignal, onChange: () => void) {
    this.#onChange = onChange;
    this.#parts = parts;
    this.#platform = platform;
    this.#adapter = adapter;
    this.#signal = signal;
  }

  stuck(): { since: number; error: ChatError } | undefined {
    return [...this.#stuck.values()][0];
  }

  wake(lane: string): void {
    if (this.#running.has(lane)) return;
    const run = Promise.resolve().then(() => this.#run(lane));
    this.#running.set(lane, run);
  }

  /** After the signal: resolves when each request that was under way has its result on record. */
  async settled(): Promise<void> {
    await Promise.all(this.#running.values());
  }

  async #run(lane: string): Promise<void> {
    const { outbox, report, clock } = this.#parts;
    // Kept across attempts, so that what has gone is not sent again while its record cannot be written.
    let item: Item | undefined;
    for (let failures = 0; !this.#signal.aborted; ) {
      try {
        item ??= outbox.first(this.#platform, lane);
        if (!item) break;
        await this.#sleep(item.notBefore - clock.now());
        const outcome = await this.#attempt(item);
        outbox.finish(item, outcome);
        const { action } = item;
        [item, failures] = [undefined, 0];
        if (action.kind === "say") await discard(action.files);
        if (this.#stuck.delete(lane)) this.#onChange();
      } catch (thrown) {
        const error = ChatError.from(thrown);
        const { kind, retryMs } = error;
        if (retryMs === undefined) {
          this.#stuck.set(lane, { since: this.#stuck.get(lane)?.since ?? Date.now(), error });
          this.#onChange();
        }
        const waitMs = retryMs ?? (kind === "login" ? LOGIN_RETRY_MS : retryDelayMs(failures++));
        try {
          // The platform's hint outlasts a restart.
          if (item && retryMs) outbox.save({ ...item, notBefore: clock.now() + retryMs });
        } catch (unsaved) {
          report(unsaved);
        }
        await this.#sleep(waitMs).catch(() => undefined);
      }
    }
    this.#running.delete(lane);
  }

  async #attempt(item: Item, mayMove = true): Promise<Outcome> {
    const { config, alerts, log, agentThreads } = this.#parts;
    const { to, action } = item;
    const toStranger = action.kind === "say" && action.toStranger;
    if (!toStranger && !policyOf(config, to)) return { kind: "refused", reason: "that chat is no longer allowed" };
    const alert = `chat:${this.#platform}:refused:${to.chat}` as const;
    try {
      const name = await this.#carryOut(item);
      if (action.kind === "say") alerts.clear(alert);
      return { kind: "done", name };
    } catch (error) {
      if (!(error instanceof ChatError) || !error.isRefusal) throw error;
      const own = agentThreads.find(to.agentThread) ?? agentThreads.at(to);
      if (action.kind === "say" && mayMove && own?.thread && !own.endedAt) {
        // Its thread may have been deleted or locked.
        agentThreads.move(own.id, null);
        return this.#attempt(Object.assign(item, { to: { ...to, agentThread: own.id } }), false);
      }
      const text = `${TITLES[this.#platform]} refused a message for ${nameOf(to)}: ${error.message}.`;
      if (action.kind !== "say" || toStranger) log.warn(`${text} (${action.kind})`);
      else alerts.raise(alert, `${text} \`relaygent inbox\` has the answers.`);
      return { kind: "refused", reason: error.message };
    }
  }

  async #carryOut(item: Item): Promise<string | undefined> {
    const { to, action } = item;
    if (action.kind === "say") return this.#say(item, action);
    if (action.kind === "react") await this.#adapter.react(to, action.message, action.emoji);
    else if (action.kind === "delete") await this.#adapter.remove(to, action.message);
    else {
      await this.#pace(to.chat);
      await this.#adapter.edit(to, action.message, this.#parts.render(action.text, this.#adapter.format)[0] ?? "");
    }
    return undefined;
  }

  /** Each part is recorded as it goes, so that a retry repeats at most the one that was under way. */
  async #say(item: Item, post: Post): Promise<string | undefined> {
    const { db, messages, places, agentThreads, outbox, render, telemetry } = this.#parts;
    const { agent, own, inbox, question, files = [] } = post;
    const place = await this.#placeOf(item.to);
    const signed = own && agent !== "main" && agentThreads.at(place)?.agent !== agent;
    const text = signed ? `**${plain(agent ?? "")}**\n\n${post.text}` : post.text;
    const parts = [...render(text, this.#adapter.format), ...files];
    let sent: string | undefined;
    for (const [index, part] of parts.entries()) {
      if (index < item.part) continue;
      await this.#pace(place.chat);
      const nonce = createHash("sha256").update(`${item.id} ${item.key} ${index}`).digest("hex").slice(0, 24);
      const buttons = index === parts.length - 1 ? (post.buttons ?? []) : [];
      // A message in another thread cannot be replied to.
      const replyTo = index || place.thread !== item.to.thread ? undefined : post.replyTo;
      const id = await (typeof part === "string"
        ? this.#adapter.send(place, { text: part, replyTo, buttons, nonce })
        : this.#upload(place, part, nonce));
      item.part = index + 1;
      db.transaction(() => {
        outbox.save(item);
        if (!id || post.toStranger) return;
        const shown = typeof part !== "string" ? `[file] ${part.name}` : index ? "[continued]" : post.text;
        const said = { ...place, id, at: Date.now() };
        const author = { user: "", name: agent ?? "Relaygent", bot: true };
        const message = { ...said, ...author, text: shown, mentioned: false, attachments: [] };
        const state = question ? "asking" : own ? "said" : "told";
        messages.keep({ ...said, state, message, agent, inbox, question });
        places.touch(place);
      });
      if (id && own) telemetry.replied({ ...place, id }, agent ?? "main", typeof part === "string" ? part.length : 0);
      sent ??= id && nameOf(place, id);
    }
    // It may have been answered elsewhere while this waited.
    if (question) closeQuestions(this.#parts);
    return sent;
  }

  async #upload(place: Place, { path, name }: Staged, nonce: string): Promise<string | undefined> {
    const data = await readFile(path).catch((error: unknown) => {
      throw codeOf(error) === "ENOENT" ? new ChatError("refused", `the copy of ${name} is gone`) : error;
    });
    return this.#adapter.upload(place, { name, data, nonce });
  }

  async #placeOf({ platform, chat, thread, agentThread }: Address): Promise<Place> {
    const { agentThreads, log } = this.#parts;
    const own = agentThreads.find(agentThread);
    if (!own || own.thread !== null) return { platform, chat, thread: own?.thread ?? thread };
    await this.#pace(chat);
    const made = await this.#adapter.openThread(chat, own.agent, own.anchor ?? undefined).catch((error: unknown) => {
      if (!ChatError.from(error).isRefusal) throw error;
      log.info(`${own.agent} gets no thread in ${platform}:${chat}: ${ChatError.from(error).message}`);
      return "";
    });
    agentThreads.move(own.id, made);
    return { platform, chat, thread: made };
  }

  async #pace(chat: string): Promise<void> {
    for (const [key, gapMs] of Object.entries({ [chat]: this.#adapter.paceMs(chat), "": OVERALL_PACE_MS })) {
      const rested = Math.max(this.#rested.get(key) ?? 0, this.#parts.clock.now()) + gapMs;
      this.#rested.set(key, rested);
      await this.#sleep(rested - BURST * gapMs - this.#parts.clock.now());
    }
  }

  #sleep(ms: number): Promise<void> {
    return this.#parts.clock.sleep(ms, this.#signal);
  }
}
