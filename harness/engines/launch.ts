import { join } from "node:path";
import { writeAtomic } from "../lib/files.ts";
import { parseDuration } from "../lib/units.ts";
import type { Launch } from "./engine.ts";

/** A hook that times out lets the session go ahead, so one that must hold gets the longest time a timer allows. */
export const FOREVER_SECONDS = 2_000_000;

/** Writes one of the session's private files, and returns its path. */
export function sessionFile({ folder }: Launch, name: string, content: string): string {
  writeAtomic(join(folder, name), content);
  return join(folder, name);
}

/** How the scripts in `hooks/` reach the daemon. */
export function writeCurlConfig(launch: Launch): void {
  const curl = [`url = "${launch.url}/hook"`, `header = "Authorization: Bearer ${launch.token}"`, 'header = "Expect:"'];
  const lines = [...curl, 'data-binary = "@-"', 'noproxy = "*"', "globoff", "silent", "fail", ""];
  sessionFile(launch, "curl.conf", lines.join("\n"));
}

export function option(name: string, value: string | null | undefined): string[] {
  return value ? [name, value] : [];
}

export function toolTimeoutMs({ config }: Launch): number {
  // `finish` runs many checks, each with a deadline of its own.
  return Math.min(FOREVER_SECONDS * 1000, 100 * parseDuration(config.relay.done_timeout) + 300_000);
}

export function environmentOf({ config, url }: Launch): Record<string, string> {
  const env = { ...process.env, ...config.spawn.env };
  const hasProxy = Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name));
  return { ...config.spawn.env, ...(hasProxy ? proxyExemption(url, env) : {}) };
}

/** A proxy could not reach the daemon, and must not see its token. What `env` exempts already stays exempt. */
export function proxyExemption(url: string, env: NodeJS.ProcessEnv): Record<string, string> {
  const listed: string[] = [env.no_proxy, env.NO_PROXY, new URL(url).hostname].join(",").match(/[^\s,]+/g) ?? [];
  // A star means every host only when it stands alone.
  const hosts = listed.includes("*") ? "*" : [...new Set(listed)].join(",");
  return { NO_PROXY: hosts, no_proxy: hosts };
}
