import { spawn } from "node:child_process";
import { findProgram } from "../lib/environment.ts";
import type { Kit } from "./kit.ts";

export async function open(kit: Kit, { host }: { host?: string }): Promise<void> {
  const link = new URL((await kit.client().call("sign_in", {})).url);
  const url = host?.includes("://")
    ? new URL(link.pathname + link.search, host).href
    : Object.assign(link, host && { host }).href;
  const opened = !host && !kit.options.json && openInBrowser(url);
  await kit.print(
    { url },
    () => `${opened ? "Opening" : "Open"} this link. It signs one browser in, within ten minutes:\n${url}`,
  );
}

/** Returns whether there is a desktop to try it on. */
export function openInBrowser(url: string): boolean {
  const hasDesktop = process.platform === "darwin" || process.env.DISPLAY || process.env.WAYLAND_DISPLAY;
  const opener = hasDesktop && findProgram(process.platform === "darwin" ? "open" : "xdg-open");
  if (opener) spawn(opener, [url], { stdio: "ignore", detached: true }).unref();
  return !!opener;
}
