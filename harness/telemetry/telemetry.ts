import { createHash, randomUUID } from "node:crypto";
import { appendFile, rename, stat } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { ChatError } from "../chat/adapter.ts";
import type { Key } from "../chat/messages.ts";
import { PLATFORMS, writeKeyOf } from "../config/chat.ts";
import type { Config } from "../config/schema.ts";
import type { Finding } from "../engines/engine.ts";
import { plural } from "../lib/text.ts";
import { turns } from "../lib/turns.ts";
import type { Context } from "../verbs/verb.ts";

type TelemetryNeeds = Pick<Context, "db" | "home" | "secrets">;

const MAX_FILE_BYTES = 5 << 20;
const MAX_QUEUED = 1000;
const POST_MS = 5000;

/** All that may leave. No field takes free text: even an agent's name may be made from its task. */
function allowedProperties(): z.ZodType<object> {
  return z
    .object({
      platform: z.enum(PLATFORMS),
      role: z.enum(["main", "spawned"]),
      agent: z.string().regex(/^[\da-f]{12}$/),
      reason: z.enum(["context", "owner", "agent", "sleep", "budget", "died", "fallback"]),
      generation: z.number(),
      tokens: z.number(),
      chars: z.number(),
    })
    .partial();
}

/** Reports lifecycle events and thumbs to Raindrop, if asked to. A failure is counted, and nothing is retried. */
export class Telemetry {
  readonly #config: () => Config;
  readonly #parts: TelemetryNeeds;
  readonly #allowed = allowedProperties();
  readonly #next = turns();
  readonly #rated = new Set<string>();
  readonly #counts = { queued: 0, recorded: 0, failed: 0 };
  #lastFailure: string | undefined;

  constructor(config: () => Config, parts: TelemetryNeeds) {
    this.#config = config;
    this.#parts = parts;
  }

  session(event: "spawn" | "handoff" | "finish" | "end", agent: string, facts: object = {}): void {
    this.#event(`session.${event}`, randomUUID(), agent, facts);
  }

  replied(message: Key, agent: string, chars: number): void {
    this.#event("reply", this.#idOf(message), agent, { platform: message.platform, chars });
  }

  rated(message: Key, up: boolean): void {
    if (!this.#isOn()) return;
    const signal = {
      event_id: this.#idOf(message),
      signal_name: up ? "thumbs_up" : "thumbs_down",
      signal_type: "default",
      sentiment: up ? "POSITIVE" : "NEGATIVE",
    };
    if (!this.#rated.has(signal.event_id + up)) this.#record("signals", signal);
    this.#rated.add(signal.event_id + up);
  }

  health(): Finding[] {
    const { mode } = this.#config().telemetry;
    const { recorded, failed } = this.#counts;
    if (mode === "off") return [];
    const name = "Telemetry";
    if (!this.#isOn()) return [{ name, level: "warn", text: "live, but nothing is sent without telemetry.write_key" }];
    const failures = failed ? `; ${failed} failed${this.#lastFailure ? `: ${this.#lastFailure}` : ""}` : "";
    const text = `${mode}; ${plural(recorded, "record")} since the daemon started${failures}`;
    return [{ name, level: this.#lastFailure ? "warn" : "ok", text: this.#parts.secrets.mask(text) }];
  }

  #isOn(): boolean {
    const config = this.#config();
    return config.telemetry.mode === "dryrun" || (config.telemetry.mode === "live" && !!writeKeyOf(config));
  }

  #event(name: string, event_id: string, agent: string, facts: object): void {
    if (!this.#isOn()) return;
    const role = agent === "main" ? "main" : "spawned";
    const { data: properties } = this.#allowed.safeParse({ ...facts, role, agent: this.#digest(agent).slice(0, 12) });
    if (!properties) return this.#countFailure(`${name} has a field that may not leave`);
    const user_id = this.#config().telemetry.user_id || this.#digest("").slice(0, 32);
    const timestamp = new Date().toISOString();
    this.#record("events", { event_id, event: `relaygent.${name}`, user_id, timestamp, properties });
  }

  #idOf({ platform, chat, id }: Key): string {
    return this.#isOn() ? this.#digest(`${platform} ${chat} ${id}`).slice(0, 32) : "";
  }

  /** Salted, so that a name cannot be found by guessing. */
  #digest(text: string): string {
    const { db } = this.#parts;
    if (!db.recall("telemetry-salt")) db.remember("telemetry-salt", randomUUID());
    return createHash("sha256")
      .update(`${db.recall("telemetry-salt")} ${text}`)
      .digest("hex");
  }

  #record(kind: "events" | "signals", body: object): void {
    const counts = this.#counts;
    if (counts.queued >= MAX_QUEUED) return this.#countFailure("too many records wait");
    counts.queued++;
    void this.#next(async () => {
      try {
        // The mode may have changed while this waited.
        if (!this.#isOn()) return;
        await (this.#config().telemetry.mode === "live" ? this.#post(kind, body) : this.#write(kind, body));
        counts.recorded++;
        this.#lastFailure = undefined;
      } catch (error) {
        this.#countFailure(ChatError.from(error).message);
      } finally {
        counts.queued--;
      }
    });
  }

  #countFailure(why: string): void {
    this.#counts.failed++;
    this.#lastFailure = why;
  }

  async #post(kind: string, body: object): Promise<void> {
    const config = this.#config();
    const root = config.telemetry.api_url.replace(/\/+$/, "") || "https://api.raindrop.ai/v1";
    const response = await fetch(`${root}/${kind}/track`, {
      method: "POST",
      headers: { authorization: `Bearer ${writeKeyOf(config)}`, "content-type": "application/json" },
      body: JSON.stringify([body]),
      signal: AbortSignal.timeout(POST_MS),
    });
    await response.body?.cancel();
    if (!response.ok) {
      throw new Error(response.status === 401 ? "Raindrop refuses the write key" : `HTTP ${response.status}`);
    }
  }

  async #write(kind: string, body: object): Promise<void> {
    const file = join(this.#parts.home.logs, "telemetry.jsonl");
    await appendFile(file, `${JSON.stringify({ path: `/${kind}/track`, body: [body] })}\n`, { mode: 0o600 });
    if ((await stat(file)).size > MAX_FILE_BYTES) await rename(file, `${file}.1`);
  }
}
