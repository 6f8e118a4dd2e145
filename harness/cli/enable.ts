import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { readDaemonInfo } from "../home/daemon-info.ts";
import { type Home, homeAt } from "../home/layout.ts";
import { Tmux } from "../tmux/tmux.ts";
import { Hosted } from "../tools/hosted.ts";
import { type Group, lackOf, requirePrograms } from "../tools/needs.ts";
import { requireOwner } from "./client.ts";
import { saveSettings } from "./config.ts";
import type { Kit } from "./kit.ts";
import { projectHome } from "./locate.ts";
import { ask } from "./prompt.ts";

export interface EnableOptions {
  install?: boolean;
  display?: "virtual" | "real";
}

export async function enableDesktop(kit: Kit, { install, display }: EnableOptions): Promise<void> {
  const known = settingsOf(kit, "enable");
  const config = { ...known, desktop: { ...known.desktop, ...(display && { display }) } };
  await provide("desktop", config, install);
  const { Desktop } = await import("../tools/desktop/desktop.ts");
  const size = await inScratchHome("desktop", (home) => {
    const desktop = new Desktop({ root: kit.root, home, config, isAtWork: () => false });
    const tried = desktop.use(undefined, async (screen) => {
      await Promise.all([screen.picture("png"), screen.windows(), screen.tree()]);
      return screen.driver.size();
    });
    return tried.finally(() => desktop.close());
  });
  const isReal = config.desktop.display === "real" || process.platform === "darwin";
  const where = isReal
    ? "your own display, with your mouse and every app that you are signed in to"
    : "a display of its own";
  await turnOn(kit, "desktop", { display }, `The desktop works: ${size.width}x${size.height}, on ${where}.`);
}

export async function enableBrowser(kit: Kit, { install }: EnableOptions): Promise<void> {
  const config = settingsOf(kit, "enable");
  await provide("browser", config, install);
  const { Browser } = await import("../tools/browser/browser.ts");
  await inScratchHome("browser", (home) => {
    const browser = new Browser({ root: kit.root, home, config, url: "" });
    return browser.run("main", { kind: "navigate", url: "about:blank", newTab: false }).finally(() => browser.close());
  });
  await turnOn(kit, "browser", {}, "The browser works. It has a profile of its own, with none of your logins.");
}

export async function disable(kit: Kit, group: Group): Promise<void> {
  if (settingsOf(kit, "disable")[group].enabled) saveSettings(kit, group, { enabled: "false" });
  await kit.print({ group, enabled: false }, () => `The ${group} tools are off.`);
}

export function settingsOf(kit: Kit, command: string): Config {
  requireOwner(command);
  return loadConfig(projectHome(kit.options.project).home.config);
}

/** Nothing is stored until the group has been seen to work. */
export async function turnOn(
  kit: Kit,
  group: Group,
  settings: Record<string, string | undefined>,
  news: string,
): Promise<void> {
  const home = saveSettings(kit, group, { ...settings, enabled: "true" });
  const when = readDaemonInfo(home)?.pid
    ? "\nThe next session gets the tools; `relaygent handoff` starts one now."
    : "";
  await kit.print({ group, enabled: true }, () => news + when);
}

async function provide(group: Group, config: Config, install = false): Promise<void> {
  const command = lackOf(group, config)?.command;
  const agrees = async (): Promise<boolean> =>
    process.stdin.isTTY && /^(y|yes|)$/i.test(await ask(`The ${group} needs more. Run \`${command}\`? [Y/n] `));
  if (command && (install || (await agrees()))) spawnSync(command, { shell: true, stdio: ["inherit", 2, 2] });
  requirePrograms(group, config);
}

/** A trial must not disturb the display or the tabs that an agent is working in. */
async function inScratchHome<Result>(helper: string, work: (home: Home) => Promise<Result>): Promise<Result> {
  const home = homeAt(mkdtempSync(join(tmpdir(), "relaygent-")));
  mkdirSync(home.run);
  try {
    return await work(home);
  } finally {
    await new Hosted(home, helper).stop();
    await new Tmux(home).shutDown();
    rmSync(home.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
