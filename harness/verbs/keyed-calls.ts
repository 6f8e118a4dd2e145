import { createHash } from "node:crypto";
import { forbidden } from "../lib/errors.ts";
import { DAY_MS } from "../lib/units.ts";
import { verbsFor } from "./index.ts";
import type { Caller, Context } from "./verb.ts";

const KEPT_MS = 7 * DAY_MS;

/** Carries a call out once for each key and input. One who lost the reply asks again, and gets the same result. */
export class KeyedCalls {
  readonly #context: Pick<Context, "db" | "callAs">;
  readonly #running = new Map<string, Promise<unknown>>();

  constructor(context: Pick<Context, "db" | "callAs">) {
    this.#context = context;
  }

  async call(caller: Caller, name: string, input: unknown, given: string): Promise<unknown> {
    if (caller.role !== "owner" || verbsFor("owner").get(name)?.reveals) {
      throw forbidden("This call takes no Idempotency-Key.", "Leave it out.");
    }
    const key = createHash("sha256")
      .update(JSON.stringify([given, name, input]))
      .digest("hex");
    const stored = this.#context.db.value<string>("SELECT result FROM keyed_calls WHERE key = ?", key);
    if (stored !== undefined) return JSON.parse(stored) as unknown;
    const running = this.#running.get(key) ?? this.#carryOut(name, input, key).finally(() => this.#running.delete(key));
    this.#running.set(key, running);
    return running;
  }

  /** It goes on when its caller is cut off, who will ask again. */
  async #carryOut(name: string, input: unknown, key: string): Promise<unknown> {
    const { db } = this.#context;
    const result = await this.#context.callAs({ role: "owner" }, name, input, new AbortController().signal);
    db.durably(() => {
      db.run("DELETE FROM keyed_calls WHERE at < ?", Date.now() - KEPT_MS);
      db.run("INSERT INTO keyed_calls VALUES (?, ?, ?)", key, Date.now(), JSON.stringify(result ?? null));
    });
    return result;
  }
}
