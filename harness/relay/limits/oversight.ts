import { statSync } from "node:fs";
import { messageOf } from "../../lib/errors.ts";
import type { Services } from "../services.ts";

/** A hook that fails lets its session go on, so this many in a row leave the agent unwatched. */
const MAX_FAILED_HOOKS = 3;

/** Knows whether an agent's requests can still be recorded and stopped. */
export class Oversight {
  readonly #services: Pick<Services, "alerts" | "cwd" | "home" | "isHomeGone">;
  #folder: number | undefined;
  #failures: unknown[] = [];

  constructor(services: Pick<Services, "alerts" | "cwd" | "home" | "isHomeGone">) {
    this.#services = services;
    this.reset();
  }

  /** Why the agent may not go on, with the remedy. */
  problem(): string | undefined {
    const { alerts, cwd, home } = this.#services;
    if (this.#services.isHomeGone()) return `its home ${home.root} was deleted or moved, so no command can reach it`;
    if (alerts.isOpen("storage")) return "its work cannot be recorded; it goes on once the home can be written again";
    if (!this.#folder || this.#folder !== this.#folderNow()) {
      return `its folder ${cwd} was moved or deleted. Put it back, or write the project's new path into ${home.claim} and run \`relaygent restart\``;
    }
    const failing = this.#failures.length >= MAX_FAILED_HOOKS;
    return failing ? `its steps cannot be followed (${messageOf(this.#failures.at(-1))}); see ${home.log}` : undefined;
  }

  hookFailed(error: unknown): void {
    this.#failures = [...this.#failures, error].slice(-MAX_FAILED_HOOKS);
  }

  stepFollowed(): void {
    if (this.#failures.length < MAX_FAILED_HOOKS) this.#failures = [];
  }

  /** The owner wants another try, with whatever folder now has the name. */
  reset(): void {
    this.#folder = this.#folderNow() ?? this.#folder;
    this.#failures = [];
  }

  #folderNow(): number | undefined {
    return statSync(this.#services.cwd, { throwIfNoEntry: false })?.ino;
  }
}
