import { rmSync } from "node:fs";
import { join } from "node:path";
import { type BrowserContext, type Cookie, chromium } from "playwright-core";
import { messageOf, RelayError } from "../../lib/errors.ts";
import { readText, writeAtomic } from "../../lib/files.ts";
import { oneLine } from "../../lib/text.ts";
import { isListed, sharedHosts } from "../../sandbox/hosts.ts";
import type { Proxy } from "../../sandbox/runtime.ts";
import type { Settings } from "./protocol.ts";

const LAUNCH_MS = 18_000;
const ACTION_MS = 8000;
const LOAD_MS = 30_000;

/** Chromium on our own profile, started again whenever it has gone. It is driven over a pipe, so no port is open. */
export class Chromium {
  /** Where downloads grow. */
  readonly incoming: string;
  readonly #folder: string;
  readonly #settings: Settings;
  readonly #launched: (context: BrowserContext) => void;
  #context: Promise<BrowserContext> | undefined;

  constructor(folder: string, settings: Settings, launched: (context: BrowserContext) => void) {
    this.#folder = folder;
    this.incoming = join(folder, "incoming");
    this.#settings = settings;
    this.#launched = launched;
  }

  context(): Promise<BrowserContext> {
    this.#context ??= this.#launch().catch((error: unknown) => {
      this.#context = undefined;
      throw new RelayError(whyNot(messageOf(error)));
    });
    return this.#context;
  }

  /** Chromium writes cookies only now and then, and those of a session never, so a crash would sign the agent out. */
  async keepCookies(): Promise<void> {
    const cookies = await this.#cookies();
    if (cookies) writeAtomic(join(this.#folder, "cookies.json"), JSON.stringify(cookies));
  }

  async isUp(): Promise<boolean> {
    return !!(await this.#cookies());
  }

  async close(): Promise<void> {
    await this.keepCookies();
    const context = this.#context;
    this.#context = undefined;
    await (await context)?.close();
  }

  async #cookies(): Promise<Cookie[] | undefined> {
    return this.#context?.then((context) => context.cookies()).catch(() => undefined);
  }

  async #launch(): Promise<BrowserContext> {
    const { program, headless, sandbox, size, closed, confined } = this.#settings;
    const [width = 0, height = 0] = size.split("x").map(Number);
    rmSync(this.incoming, { recursive: true, force: true });
    const context = await chromium.launchPersistentContext(join(this.#folder, "profile"), {
      executablePath: program,
      headless,
      chromiumSandbox: sandbox,
      viewport: { width, height },
      downloadsPath: this.incoming,
      // In the network stack, this holds for redirects, frames and scripts too.
      args: [
        ...(closed.length ? [`--host-resolver-rules=${closed.map((each) => `MAP ${each} ~NOTFOUND`).join(",")}`] : []),
        ...(confined ? ["--webrtc-ip-handling-policy=disable_non_proxied_udp"] : []),
      ],
      proxy: confined && { ...(await proxyFor(confined, closed)), bypass: "<-loopback>" },
      handleSIGTERM: false,
      handleSIGHUP: false,
      timeout: LAUNCH_MS,
    });
    context.setDefaultTimeout(ACTION_MS);
    context.setDefaultNavigationTimeout(LOAD_MS);
    context.once("close", () => (this.#context = undefined));
    const cookies = JSON.parse(readText(join(this.#folder, "cookies.json")) ?? "[]") as Cookie[];
    // One cookie that Chromium refuses must not cost the others.
    await context
      .addCookies(cookies)
      .catch(() => Promise.allSettled(cookies.map((each) => context.addCookies([each]))));
    // In a window the owner may sign in, between any two of the agent's actions.
    if (!headless) {
      context.on("requestfinished", (request) => void (request.isNavigationRequest() && this.keepCookies()));
    }
    this.#launched(context);
    return context;
  }
}

async function proxyFor({ root, shared }: NonNullable<Settings["confined"]>, closed: string[]): Promise<Proxy> {
  const { startProxy } = await import("../../sandbox/runtime.ts");
  return startProxy(root, (host, port) => isListed(sharedHosts(shared), host, port) && !isListed(closed, host, port));
}

function whyNot(message: string): string {
  if (/No usable sandbox|sandboxing failed|Failed to move to new namespace/i.test(message)) {
    return "Chromium's sandbox cannot run here. Install chromium-sandbox, or set browser.sandbox to false.";
  }
  if (/Missing X server|without having a XServer/i.test(message)) {
    return "There is no display for its window. Set browser.headless to true.";
  }
  return `${oneLine(message, 400)} Check browser.program.`;
}
