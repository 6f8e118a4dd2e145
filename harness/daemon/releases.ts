import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Config } from "../config/schema.ts";
import type { Finding } from "../engines/engine.ts";
import { manifestOf } from "../home/install.ts";
import { runCommand } from "../lib/command.ts";
import { oneLine } from "../lib/text.ts";
import { DAY_MS } from "../lib/units.ts";
import type { Part } from "../verbs/parts.ts";
import type { Context } from "../verbs/verb.ts";

/** Asks npm, so that the user's own registry, proxy and credentials apply. It installs nothing. */
export async function checkRelease(root: string, { updates }: Config): Promise<Finding[]> {
  if (!updates.check_enabled) return [];
  const source = updates.source ?? (await originOf(root));
  if (!source) {
    const text = "It is not known where this was installed from. Set updates.source to that git URL or npm package.";
    return [{ name: "Release", level: "warn", text }];
  }
  // An address may hold a token.
  const withoutLogin = (text: string): string => text.replace(/(https?:\/\/)[^/\s]+@/g, "$1");
  const shown = withoutLogin(source);
  const own = manifestOf(root).version;
  const view = ["npm", "view", "--ignore-scripts", "--fetch-retries=0", "--", source, "version"];
  const { output, timedOut } = await runCommand(view, { cwd: root, timeoutMs: 30_000 });
  const newest = /^\d+\.\d+\.\d+\S*$/m.exec(output)?.[0];
  if (!newest) {
    const cause = timedOut ? "it timed out." : oneLine(withoutLogin(output), 120);
    const text = `npm found no release at ${shown}: ${cause} Check updates.source.`;
    return [{ name: "Release", level: "warn", text }];
  }
  const isNewer = !newest.includes("-") && newest.localeCompare(own, "en", { numeric: true }) > 0;
  const advice = `${newest} is out at ${shown}; this is ${own}. Install it as you did this one.`;
  return [{ name: "Release", level: isNewer ? "warn" : "ok", text: isNewer ? advice : `${own} is the newest` }];
}

/** A checkout's origin, as npm spells it. npm keeps no record of where a global package came from. */
async function originOf(root: string): Promise<string | undefined> {
  if (!existsSync(join(root, ".git"))) return undefined;
  const { exitCode, stdout } = await runCommand(["git", "remote", "get-url", "origin"], {
    cwd: root,
    timeoutMs: 10_000,
  });
  const url = stdout.trim();
  if (exitCode !== 0) return undefined;
  if (url.startsWith("git://")) return url;
  if (url.includes("://")) return `git+${url}`;
  return /^[^/]+:/.test(url) ? `git+ssh://${url}` : `git+file://${resolve(root, url)}`;
}

export function openReleases(context: Pick<Context, "root" | "config" | "report">): Part {
  let findings: Finding[] = [];
  let checked = "";
  let timer: NodeJS.Timeout | undefined;
  const check = async (): Promise<void> => {
    clearTimeout(timer);
    if (context.config.updates.check_enabled) {
      timer = setTimeout(() => void check().catch(context.report), DAY_MS).unref();
    }
    findings = await checkRelease(context.root, context.config);
  };
  return {
    sync: async () => (checked === (checked = JSON.stringify(context.config.updates)) ? undefined : check()),
    stop: async () => clearTimeout(timer),
    health: () => findings,
  };
}
