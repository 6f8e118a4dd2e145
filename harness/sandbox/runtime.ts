import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { SandboxManager, type SandboxRuntimeConfig } from "@anthropic-ai/sandbox-runtime";
import { statsOf } from "../lib/files.ts";
import { shellQuote } from "../lib/text.ts";
import { joinLimits, type Limits, ruleFor } from "./limits.ts";

// The one module that knows the sandbox runtime. It holds one sandbox for a process, so the daemon never loads it.

export interface Proxy {
  server: string;
  username: string;
  password: string;
}

/** Starts the proxy, which is a sandbox's only way to other machines. */
export async function startProxy(root: string, admits: (host: string, port: number) => boolean): Promise<Proxy> {
  const entry = createRequire(join(root, "package.json")).resolve("@anthropic-ai/sandbox-runtime");
  const javaAgentJarPath = join(dirname(entry), "../vendor/java-proxy-agent/srt-proxy-agent.jar");
  const config = { ...configOf(joinLimits()), javaAgentJarPath };
  await SandboxManager.initialize(config, async ({ host, port = 443 }) => admits(host, port));
  const server = `http://127.0.0.1:${SandboxManager.getProxyPort()}`;
  return { server, username: "srt", password: SandboxManager.getProxyAuthToken() ?? "" };
}

export function stopProxy(): Promise<void> {
  return SandboxManager.reset();
}

/** A command line that runs `script` in bash, confined. Words that are added to it become `$0`, `$1` and so on. */
export function wrap(limits: Limits, script: string): Promise<string> {
  // The runtime guards some names in the current folder, by files that it would leave in the project.
  process.chdir("/dev");
  SandboxManager.updateConfig(configOf(limits));
  return SandboxManager.wrapWithSandbox(script, "bash");
}

/** For the limits on standard input. With no proxy started, there is no network. */
export async function wrapGit(): Promise<string> {
  return wrap((await json(process.stdin)) as Limits, 'cd "$0" && exec git "$@"');
}

export function scriptOf(argv: string[]): string {
  return `exec ${argv.map(shellQuote).join(" ")}`;
}

function configOf(limits: Limits): SandboxRuntimeConfig {
  const { write, guard, hide, show, blank } = limits;
  const isLinux = process.platform === "linux";
  // On Linux the runtime mounts read-only folders over the writable ones in them, unless those are hidden first.
  const isCovered = (path: string): boolean =>
    !!statsOf(path)?.isDirectory() &&
    /show|guard/.test(ruleFor(limits, dirname(path), ["guard", "write", "show"]) ?? "");
  return {
    filesystem: {
      allowWrite: write,
      denyWrite: guard,
      denyRead: isLinux ? [...hide, ...blank, ...write.filter(isCovered)] : hide,
      allowRead: isLinux ? show : [...show, ...write],
    },
    network: {
      allowedDomains: [],
      deniedDomains: [],
      allowLocalBinding: true,
      // Engines and build tools need sockets of their own, and Linux can only forbid all. There we hide those of others.
      ...(isLinux ? { allowAllUnixSockets: true } : { allowUnixSockets: write }),
    },
    allowPty: true,
    // It would only search the current folder.
    ripgrep: { command: "true" },
  };
}
