import { Agent, type IncomingMessage, request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import type { Config } from "../../config/schema.ts";
import { selfCommand } from "../../home/install.ts";
import type { Home } from "../../home/layout.ts";
import { codeOf, type ErrorKind, RelayError } from "../../lib/errors.ts";
import { turns } from "../../lib/turns.ts";
import { sharedFolderOf } from "../../sandbox/plan.ts";
import { Hosted } from "../hosted.ts";
import { findBrowser, requirePrograms } from "../needs.ts";
import type { ToolResult } from "../result.ts";
import { dashboardAddresses } from "./addresses.ts";
import { type Command, type Settings, savedTabs, saveTabs, socketOf } from "./protocol.ts";

/** Every command has a shorter limit of its own, so this one means that the process hangs. */
const HUNG_MS = 150_000;

interface BrowserOptions {
  root: string;
  home: Home;
  config: Config;
  /** The daemon's. */
  url: string;
}

/** The daemon's side of the browser. Playwright lives in a process of its own, which starts at the first use. */
export class Browser {
  readonly #options: BrowserOptions;
  readonly #hosted: Hosted;
  readonly #inTurn = turns();
  readonly #connections = new Agent({ keepAlive: true });
  #settings: string | undefined;

  constructor(options: BrowserOptions) {
    this.#options = options;
    this.#hosted = new Hosted(options.home, "browser");
  }

  async run(agent: string, command: Command): Promise<ToolResult> {
    const { root } = this.#options;
    const { folder } = this.#hosted;
    await this.#inTurn(async () => {
      const settings = this.#wanted();
      if (await this.#hosted.running(settings)) return;
      requirePrograms("browser", this.#options.config);
      const program = { argv: selfCommand(root, "internal-browser", folder), cwd: folder, env: {} };
      await this.#hosted.start(settings, () => program);
    });
    return this.#send(agent, command);
  }

  /** For what is not worth starting a browser for. */
  async runIfOpen(agent: string, command: Command): Promise<ToolResult | undefined> {
    return (await this.#hosted.running(this.#wanted())) ? this.#send(agent, command) : undefined;
  }

  /** For an agent that has ended. */
  async closeTabsOf(agent: string): Promise<void> {
    const { folder } = this.#hosted;
    if (!savedTabs(folder).some((tab) => tab.agent === agent)) return;
    if (await this.runIfOpen(agent, { kind: "leave" })) return;
    const others = savedTabs(folder).filter((tab) => tab.agent !== agent);
    saveTabs(folder, others);
  }

  close(): void {
    this.#connections.destroy();
  }

  #wanted(): string {
    if (this.#settings) return this.#settings;
    const { root, config, home, url } = this.#options;
    requirePrograms("browser", config);
    const settings: Settings = {
      program: findBrowser(config) as string,
      headless: config.browser.headless,
      // Chromium refuses to run its sandbox as root.
      sandbox: config.browser.sandbox && process.getuid?.() !== 0,
      size: config.browser.size,
      downloads: join(home.files, "downloads"),
      maxDownloadBytes: config.browser.max_download_mb * 1e6,
      closed: dashboardAddresses(config, url),
      confined: config.agent.sandbox ? { root, shared: sharedFolderOf(home) } : undefined,
    };
    return (this.#settings = JSON.stringify(settings));
  }

  async #send(agent: string, command: Command): Promise<ToolResult> {
    const options = { socketPath: socketOf(this.#hosted.folder), method: "POST", agent: this.#connections };
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      const outgoing = request({ ...options, timeout: HUNG_MS }, resolve).on("error", reject);
      outgoing.on("timeout", () => outgoing.destroy(Object.assign(new Error(), { code: "ETIMEDOUT" })));
      outgoing.end(JSON.stringify({ agent, command }));
    })
      .then((incoming) => json(incoming) as Promise<ToolResult & { error?: string; kind?: ErrorKind }>)
      .catch(async (error: unknown) => {
        if (codeOf(error) === "ETIMEDOUT") await this.#inTurn(() => this.#hosted.stop());
        const remedy = "The next call starts it again: take a snapshot to see what was done.";
        throw new RelayError("The browser ended before it answered.", remedy);
      });
    if (reply.error) throw new RelayError(reply.error, "", reply.kind);
    return reply;
  }
}
