import { createHash } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Home } from "../home/layout.ts";
import { RelayError } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { endMarked, isAlive, MARK, terminate } from "../lib/processes.ts";
import { tail } from "../lib/text.ts";
import { type Program, writeLaunchScript } from "../tmux/script.ts";
import { type Pane, Tmux } from "../tmux/tmux.ts";

const GROUP = "hands";
const START_MS = 20_000;

/** A helper program in a pane of our tmux server, so that it outlives the daemon and ends with the relay. */
export class Hosted {
  /** Private to it. The program writes `ready` here once it can be used. */
  readonly folder: string;
  readonly mark: Record<string, string>;
  readonly #name: string;
  readonly #tmux: Tmux;
  #pid: number | undefined;

  constructor(home: Home, name: string) {
    this.folder = join(home.run, name);
    this.mark = { [MARK]: `${name}-${createHash("sha256").update(home.root).digest("hex").slice(0, 16)}` };
    this.#name = name;
    this.#tmux = new Tmux(home);
  }

  /** What it wrote into `ready`, if it runs, and with these settings. */
  async running(settings: string): Promise<string | undefined> {
    if (readText(join(this.folder, "settings")) !== settings) return undefined;
    // A stored pid could be another process's after a reboot, so tmux is asked once.
    this.#pid ??= (await this.#panes()).find(({ dead }) => !dead)?.pid;
    return this.#pid && isAlive(this.#pid) ? readText(join(this.folder, "ready")) : undefined;
  }

  /** Replaces whatever runs. `program` is asked for once the way is clear. */
  async start(settings: string, program: () => Program): Promise<string> {
    await this.stop();
    writeAtomic(join(this.folder, "settings"), settings);
    const [script, log] = [join(this.folder, "start.sh"), join(this.folder, "log")];
    const { argv, env, ...rest } = program();
    const logged = ["/bin/sh", "-c", 'exec "$@" >"$0" 2>&1', log, ...argv];
    writeLaunchScript(script, { ...rest, argv: logged, env: { ...env, ...this.mark } });
    const { pid } = await this.#tmux.open(GROUP, this.#name, script);
    this.#pid = pid;
    for (const since = Date.now(); isAlive(pid) && Date.now() - since < START_MS; await delay(15)) {
      const ready = readText(join(this.folder, "ready"));
      if (ready) return ready;
    }
    const output = tail(readText(log)?.trim() ?? "", 600) || "it said nothing";
    await this.stop();
    throw new RelayError(`The ${this.#name} did not start: ${output}`, `\`relaygent enable ${this.#name}\` checks it.`);
  }

  async stop(): Promise<void> {
    if (!existsSync(join(this.folder, "settings"))) return;
    rmSync(join(this.folder, "ready"), { force: true });
    for (const pane of await this.#panes()) {
      if (!pane.dead) await terminate(pane.pid, 3000);
      await this.#tmux.close(pane.id);
    }
    await endMarked(this.mark[MARK] as string);
    rmSync(join(this.folder, "settings"), { force: true });
    this.#pid = undefined;
  }

  async #panes(): Promise<Pane[]> {
    return (await this.#tmux.panes()).filter(({ group, name }) => group === GROUP && name === this.#name);
  }
}
