import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Config } from "../../config/schema.ts";
import type { Home } from "../../home/layout.ts";
import { publicEnvironment } from "../../lib/environment.ts";
import { RelayError } from "../../lib/errors.ts";
import { turns } from "../../lib/turns.ts";
import { Hosted } from "../hosted.ts";
import { requirePrograms } from "../needs.ts";
import type { Picture } from "../result.ts";
import { variablesOf, virtualDisplay } from "./display.ts";
import type { Driver } from "./driver.ts";
import { Hammerspoon } from "./hammerspoon.ts";
import { Lease } from "./lease.ts";
import { Screen } from "./screen.ts";
import { X11 } from "./x11.ts";

interface DesktopOptions {
  root: string;
  home: Home;
  config: Config;
  isAtWork(agent: string): boolean;
}

/** The display that agents work on. A virtual one starts at its first use, and again if it has died. */
export class Desktop {
  readonly #options: DesktopOptions;
  readonly #hosted: Hosted;
  readonly #lease: Lease;
  readonly #isVirtual: boolean;
  readonly #inTurn = turns();
  #current: { ready: string; driver: Driver } | undefined;

  constructor(options: DesktopOptions) {
    this.#options = options;
    this.#hosted = new Hosted(options.home, "desktop");
    this.#isVirtual = process.platform !== "darwin" && options.config.desktop.display === "virtual";
    const shared = join(homedir(), ".relaygent", `display${process.env.DISPLAY?.replace(/\W/g, "-") ?? ""}.lock`);
    this.#lease = new Lease(options.isAtWork, this.#isVirtual ? undefined : shared);
  }

  /** Runs `work` with no other call's between its steps. With `agent`, it acts, and so needs the display to itself. */
  use<Result>(agent: string | undefined, work: (screen: Screen) => Promise<Result>): Promise<Result> {
    return this.#inTurn(async () => {
      if (agent) this.#lease.take(agent);
      requirePrograms("desktop", this.#options.config);
      return work(await Screen.of((await this.#running()) ?? (await this.#start())));
    });
  }

  /** For an onlooker, who starts nothing and holds nobody up. */
  async glance(): Promise<Picture | undefined> {
    const driver = await this.#running();
    return driver && (await Screen.of(driver)).picture("jpeg");
  }

  /** Lets go of the display, which keeps running. */
  close(): void {
    this.#current?.driver.close();
    this.#lease.release();
  }

  async #running(): Promise<Driver | undefined> {
    const ready = this.#isVirtual ? await this.#hosted.running(this.#options.config.desktop.size) : "real";
    return ready ? this.#driverFor(ready) : undefined;
  }

  async #start(): Promise<Driver> {
    const { size } = this.#options.config.desktop;
    return this.#driverFor(await this.#hosted.start(size, () => virtualDisplay(this.#hosted.folder, size)));
  }

  #driverFor(ready: string): Driver {
    if (this.#current?.ready === ready) return this.#current.driver;
    this.#current?.driver.close();
    const { root, home } = this.#options;
    const { folder, mark } = this.#hosted;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const env = { ...publicEnvironment(), ...(this.#isVirtual && { ...variablesOf(folder, ready), ...mark }) };
    const onMac = process.platform === "darwin";
    if (!onMac && !this.#isVirtual) requireX11(env);
    const driver = onMac
      ? new Hammerspoon({ root, folder, env })
      : new X11({ env, folder, logs: join(home.files, "desktop"), borrowed: !this.#isVirtual });
    this.#current = { ready, driver };
    return driver;
  }
}

function requireX11({ DISPLAY, WAYLAND_DISPLAY }: NodeJS.ProcessEnv): void {
  if (DISPLAY && !WAYLAND_DISPLAY) return;
  const problem = WAYLAND_DISPLAY ? "Wayland lets no program drive the real display." : "DISPLAY is not set.";
  throw new RelayError(
    problem,
    "Run `relaygent enable desktop --display virtual`, or start the relay in an X11 session.",
  );
}
