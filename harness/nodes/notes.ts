import { join } from "node:path";
import type { HomeServices } from "../fleet/services.ts";
import { messageOf } from "../lib/errors.ts";
import { oneLine } from "../lib/text.ts";
import { turns } from "../lib/turns.ts";
import { exchangeNotes } from "../memory/shared-notes.ts";

const SETTLE_MS = 1000;
const RETRY_MS = 60_000;

export type NoteServices = Pick<HomeServices, "home" | "kb" | "config" | "inbox" | "alerts">;

/** Exchanges notes when ours have changed or another node shows newer ones. One exchange runs at a time. */
export class NoteSharing {
  /** The last commit of the shared notes that this node has. */
  commit = "";
  readonly #services: NoteServices;
  readonly #shared: () => void;
  #timer: NodeJS.Timeout | undefined;
  readonly #inTurn = turns();

  constructor(services: NoteServices, shared: () => void) {
    this.#services = services;
    this.#shared = shared;
  }

  soon(ms = SETTLE_MS): void {
    if (!this.#services.config.memory.remote) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#inTurn(() => this.#exchange()), ms).unref();
  }

  stop(): Promise<void> {
    clearTimeout(this.#timer);
    return this.#inTurn(async () => undefined);
  }

  async #exchange(): Promise<void> {
    const { kb, home, config, inbox, alerts } = this.#services;
    if (!config.memory.remote) return;
    const tell = (path: string): void => {
      const body = `${join(home.kb, path)} was changed here and on another node at once. Both versions are kept, in it or beside it: read it, and join them.`;
      inbox.post({ agent: "main", sender: "relay", body, kind: "conflict", subject: path, replaces: true });
    };
    try {
      this.commit = await exchangeNotes(kb, home.kb, config.memory.remote, config.mesh.node, tell);
      alerts.clear("kb:share");
      this.#shared();
    } catch (error) {
      alerts.raise("kb:share", `Notes could not be exchanged with the other nodes: ${oneLine(messageOf(error), 300)}`);
      this.soon(RETRY_MS);
    }
  }
}
