import { setMaxListeners } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { type Login, type Platform, TITLES } from "../config/chat.ts";
import type { Finding } from "../engines/engine.ts";
import { RelayError } from "../lib/errors.ts";
import { plural } from "../lib/text.ts";
import { formatDuration, parseDuration } from "../lib/units.ts";
import { latch, within } from "../lib/waiting.ts";
import { lastContact } from "../verbs/chat-core.ts";
import type { Adapter, History, Identity, Incoming, Sink } from "./adapter.ts";
import { ChatError, loadAdapter, retryDelayMs } from "./adapter.ts";
import { catchUp } from "./catch-up.ts";
import { Sender, type SenderNeeds } from "./sender.ts";

const LOGIN_RETRY_MS = 300_000;
/** A connection that lasted this long was a good one, and is replaced at once. */
const LASTED_MS = 5000;
/** Live messages wait this long for missed ones to go first. A platform may want its answer within 3 s. */
const ORDER_MS = 2000;
const CONNECTING_MS = 5000;
const LAST_REQUEST_MS = 3000;
const SAVE_CONTACT_MS = 60_000;

/** Where what people do goes. `take` says whether a message was new. */
type Receiver = Pick<Sink, "press" | "reaction"> & { take(message: Incoming): boolean };

/** Keeps one platform connected for as long as it is configured, and says when it is not. */
export class Bridge {
  readonly login: Login;
  readonly #parts: SenderNeeds;
  readonly #receiver: Receiver;
  readonly #platform: Platform;
  readonly #stopped = new AbortController();
  readonly #directs: Map<string, string>;
  readonly #identified = latch<Adapter>();
  #identity: Identity | undefined;
  #sender: Sender | undefined;
  #down: { since: number; error?: ChatError } | undefined = { since: Date.now() };
  #unread: string[] = [];
  #contactAt: number | undefined;
  #savedAt = 0;
  #catchingUp = 0;
  #catchUpTimer: NodeJS.Timeout | undefined;
  #alertTimer: NodeJS.Timeout | undefined;

  constructor(parts: SenderNeeds, platform: Platform, login: Login, receiver: Receiver) {
    this.login = login;
    this.#parts = parts;
    this.#receiver = receiver;
    this.#platform = platform;
    this.#contactAt = parts.db.recall("chat-contact", platform);
    this.#directs = new Map(parts.db.recall("chat-directs", platform));
    setMaxListeners(0, this.#stopped.signal);
  }

  async start(): Promise<void> {
    const { db, report } = this.#parts;
    const adapter = await loadAdapter(this.#platform, this.login, async (user, open) => {
      const known = this.#directs.get(user);
      const id = known || (await open());
      if (!known) db.remember("chat-directs", [...this.#directs.set(user, id)], this.#platform);
      return id;
    });
    this.#supervise(adapter).catch(report);
  }

  /** A request that is under way is heard out, or the next bridge would repeat it, and before its retry hint is up. */
  async stop(): Promise<void> {
    this.#stopped.abort();
    clearTimeout(this.#catchUpTimer);
    clearTimeout(this.#alertTimer);
    if (this.#sender) await within(LAST_REQUEST_MS, this.#sender.settled());
  }

  wake(lane: string): void {
    this.#sender?.wake(lane);
  }

  async adapter(): Promise<Adapter> {
    const adapter = await within(CONNECTING_MS, this.#identified.promise);
    if (adapter) return adapter;
    throw new RelayError(`${TITLES[this.#platform]} is not connected.`, "Try again later.");
  }

  health(): Finding[] {
    const name = TITLES[this.#platform];
    const waiting = this.#parts.outbox.waiting(this.#platform);
    const trouble = this.#trouble();
    const facts = [
      trouble?.why ?? `connected as ${this.#identity?.name}`,
      lastContact(this.#contactAt),
      ...(this.#catchingUp ? ["reading what was missed"] : []),
      ...(waiting ? [`${plural(waiting, "message")} to send`] : []),
    ];
    const level = trouble?.urgent ? "fail" : trouble ? "warn" : "ok";
    const problems = [...(this.#identity?.problems ?? []), ...this.#unread];
    return [
      { name, level, text: this.#parts.secrets.mask(facts.join("; ")) },
      ...problems.map((text): Finding => ({ name, level: "warn", text })),
    ];
  }

  /** Never gives up: a rival poller goes away, and a network comes back. */
  async #supervise(adapter: Adapter): Promise<void> {
    const { signal } = this.#stopped;
    this.#review();
    for (let failures = 0; !signal.aborted; ) {
      const connection = new AbortController();
      const disconnect = (): void => connection.abort();
      const startedAt = Date.now();
      let error: ChatError | undefined;
      signal.addEventListener("abort", disconnect);
      try {
        const identity = await adapter.identify();
        if (signal.aborted) return;
        this.#adopt(adapter, identity);
        await adapter.listen(this.#sink(adapter, connection), connection.signal);
      } catch (thrown) {
        error = ChatError.from(thrown);
      }
      disconnect();
      signal.removeEventListener("abort", disconnect);
      clearTimeout(this.#catchUpTimer);
      if (signal.aborted) return;
      if (Date.now() - startedAt > LASTED_MS) failures = 0;
      this.#lose(error);
      const waitMs = error?.retryMs ?? (error?.kind === "login" ? LOGIN_RETRY_MS : retryDelayMs(failures++));
      await delay(waitMs, undefined, { signal }).catch(() => undefined);
    }
  }

  #adopt(adapter: Adapter, identity: Identity): void {
    const { db, messages, places, agentThreads, outbox } = this.#parts;
    const before = db.recall("chat-bot", this.#platform);
    db.transaction(() => {
      db.remember("chat-bot", identity.id, this.#platform);
      if (!before || before === identity.id) return;
      db.remember("chat-directs", undefined, this.#platform);
      this.#directs.clear();
      for (const table of [messages, places, agentThreads]) table.forget(this.#platform);
    });
    this.#identity = identity;
    this.#identified.open(adapter);
    this.#sender ??= new Sender(this.#parts, this.#platform, adapter, this.#stopped.signal, () => this.#review());
    for (const lane of outbox.lanes(this.#platform)) this.wake(lane);
  }

  #sink({ history }: Adapter, connection: AbortController): Sink {
    let caughtUp: Promise<unknown> = Promise.resolve();
    return {
      ready: () => {
        if (connection.signal.aborted) return;
        this.#contact();
        if (!history) return;
        this.#catchingUp++;
        const fetched = this.#catchUp(history, connection, false)
          .catch(this.#parts.report)
          .finally(() => this.#catchingUp--);
        caughtUp = within(ORDER_MS, fetched);
      },
      lost: () => this.#lose(),
      contact: () => connection.signal.aborted || this.#contact(),
      message: async (message) => {
        await caughtUp;
        this.#take(message);
      },
      press: this.#receiver.press,
      reaction: this.#receiver.reaction,
    };
  }

  #take(message: Incoming): boolean {
    this.#stopped.signal.throwIfAborted();
    return this.#receiver.take(message);
  }

  /** A socket can stay open and bring nothing. Only the history shows that, and then the socket is replaced. */
  async #catchUp(history: History, connection: AbortController, routine: boolean, failures = 0): Promise<void> {
    const { log, report } = this.#parts;
    clearTimeout(this.#catchUpTimer);
    const take = this.#take.bind(this);
    const { missed, problems, failure } = await catchUp(this.#parts, this.#platform, history, connection.signal, take);
    if (connection.signal.aborted) return;
    this.#unread = problems;
    if (missed) log.info(`${this.#platform}: ${plural(missed, "missed message")} fetched`);
    if (failure?.kind === "login" || (routine && missed)) return connection.abort();
    if (!failure && !this.#down) this.#contact();
    const everyMs = parseDuration(this.#parts.config.chat.check_every);
    const again = (): void =>
      void this.#catchUp(history, connection, routine || !failure, failure ? failures + 1 : 0).catch(report);
    clearTimeout(this.#catchUpTimer);
    this.#catchUpTimer = setTimeout(again, failure ? Math.min(everyMs, retryDelayMs(failures + 2)) : everyMs);
  }

  #contact(): void {
    const { db, log, report } = this.#parts;
    this.#contactAt = Date.now();
    if (this.#down) {
      this.#down = undefined;
      log.info(`${this.#platform}: connected as ${this.#identity?.name}`);
      this.#review();
    }
    if (this.#contactAt - this.#savedAt < SAVE_CONTACT_MS) return;
    this.#savedAt = this.#contactAt;
    try {
      db.remember("chat-contact", this.#contactAt, this.#platform);
    } catch (error) {
      report(error);
    }
  }

  #lose(error?: ChatError): void {
    if (error && error.message !== this.#down?.error?.message) {
      this.#parts.log.warn(`${this.#platform}: ${error.message}`);
    }
    this.#down = { since: this.#down?.since ?? Date.now(), error };
    this.#review();
  }

  #trouble(): { since: number; why: string; urgent: boolean } | undefined {
    const stuck = this.#sender?.stuck();
    const { since, error } = this.#down ?? stuck ?? {};
    if (since === undefined) return undefined;
    if (error?.kind === "login") {
      return { since, urgent: true, why: `${error.message} Run \`relaygent connect ${this.#platform} --new\`` };
    }
    const why = !error ? "connecting" : `${this.#down ? "not connected" : "cannot send"}: ${error.message}`;
    return { since, urgent: false, why };
  }

  /** Keeps the alert in step. A short outage raises none. */
  #review(): void {
    const { alerts, config } = this.#parts;
    const key = `chat:${this.#platform}:down` as const;
    const trouble = this.#trouble();
    clearTimeout(this.#alertTimer);
    if (this.#stopped.signal.aborted) return;
    if (!trouble) return alerts.clear(key);
    const leftMs = trouble.urgent ? 0 : trouble.since + parseDuration(config.chat.alert_after) - Date.now();
    const lasted = formatDuration(Date.now() - trouble.since);
    const text = trouble.urgent
      ? trouble.why
      : `${TITLES[this.#platform]} has been down for ${lasted} (${trouble.why})`;
    if (leftMs > 0) this.#alertTimer = setTimeout(() => this.#review(), leftMs);
    else alerts.raise(key, `${text}. Replies wait until it is back.`);
  }
}
