import { existsSync } from "node:fs";
import type { Config } from "../config/schema.ts";
import { findProgram } from "../lib/environment.ts";
import { RelayError } from "../lib/errors.ts";

export const GROUPS = ["desktop", "browser", "mail"] as const;
export type Group = (typeof GROUPS)[number];

const BROWSERS = [
  "chromium",
  "chromium-browser",
  "google-chrome",
  "google-chrome-stable",
  "microsoft-edge",
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
];
const HAMMERSPOON = ["hs", "/Applications/Hammerspoon.app/Contents/Frameworks/hs/hs"];
/** Programs, with their Debian packages. */
const X11 = { xdotool: "xdotool", scrot: "scrot", wmctrl: "wmctrl", xkbcomp: "x11-xkb-utils" };
const VIRTUAL = { Xvfb: "xvfb", openbox: "openbox", "dbus-run-session": "dbus" };
const ACCESSIBILITY = "/usr/share/dbus-1/services/org.a11y.Bus.service";

export function findBrowser({ browser }: Config): string | undefined {
  return (browser.program ? [browser.program] : BROWSERS).map((name) => findProgram(name)).find(Boolean);
}

export function findHammerspoon(): string | undefined {
  return HAMMERSPOON.map((name) => findProgram(name)).find(Boolean);
}

/** What a group lacks, in words, and the command that installs it where we know one. */
export function lackOf(group: Group, config: Config): { text: string; command?: string } | undefined {
  if (group === "browser" && config.browser.program && !findBrowser(config)) {
    return { text: `browser.program is ${config.browser.program}, which is no program. Correct or remove it.` };
  }
  const packages = missingPackages(group, config).join(" ");
  if (!packages) return undefined;
  const sudo = process.getuid?.() === 0 ? "" : "sudo ";
  const command =
    process.platform === "darwin"
      ? `brew install --cask ${packages}`
      : findProgram("apt-get") && `${sudo}apt-get install -y --no-install-recommends ${packages}`;
  const how = command ? `Run \`${command}\`.` : "Install that with your package manager.";
  return { text: `The ${group} needs ${packages}. ${how}`, command };
}

export function requirePrograms(group: Group, config: Config): void {
  const lack = lackOf(group, config);
  if (lack) throw new RelayError(lack.text);
}

function missingPackages(group: Group, config: Config): string[] {
  const onMac = process.platform === "darwin";
  if (group === "mail") return [];
  if (group === "browser") return findBrowser(config) ? [] : [onMac ? "google-chrome" : "chromium"];
  if (onMac) return findHammerspoon() ? [] : ["hammerspoon"];
  const programs = Object.entries({ ...X11, ...(config.desktop.display === "virtual" && VIRTUAL) });
  // Only Debian's layout is known. Elsewhere, reading the tree says so if the service is missing.
  const accessibility = findProgram("apt-get") && !existsSync(ACCESSIBILITY) ? ["at-spi2-core"] : [];
  return [...programs.filter(([program]) => !findProgram(program)).map(([, name]) => name), ...accessibility];
}
