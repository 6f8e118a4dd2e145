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
  const own = manifestOf(root).version;
  const view = ["npm", "view", "--ignore-scripts", "--fetch-retries=0", "--", updates.source, "version"];
  const { output, timedOut } = await runCommand(view, { cwd: root, timeoutMs: 30_000 });
  const newest = /^\d+\.\d+\.\d+\S*$/m.exec(output)?.[0];
  if (!newest) {
    const cause = timedOut ? "it timed out." : oneLine(output, 120);
    const text = `npm found no release at ${updates.source}: ${cause} Check updates.source.`;
    return [{ name: "Release", level: "warn", text }];
  }
  const isNewer = !newest.includes("-") && newest.localeCompare(own, "en", { numeric: true }) > 0;
  const advice = `${newest} is out at ${updates.source}; this is ${own}. Install it as you did this one, then \`relaygent restart\`.`;
  return [{ name: "Release", level: isNewer ? "warn" : "ok", text: isNewer ? advice : `${own} is the newest` }];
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
