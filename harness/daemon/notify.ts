import { execa } from "execa";
import type { Alert } from "../inbox/alerts.ts";
import { findProgram } from "../lib/environment.ts";
import { oneLine } from "../lib/text.ts";
import { runOwnerHook } from "../relay/owner-hooks.ts";

/** Tells the owner of an alert, or that it has cleared: in the log, through their hook and on their desktop. */
export async function notify(
  services: Parameters<typeof runOwnerHook>[0],
  alert: Alert,
  onDesktop: boolean,
): Promise<void> {
  const state = alert.clearedAt ? "cleared" : "raised";
  services.log[alert.clearedAt ? "info" : "warn"](`alert ${state}: ${alert.text}`);
  const text = oneLine(alert.clearedAt ? `Cleared: ${alert.text}` : alert.text, 240);
  await Promise.all([
    runOwnerHook(services, "on-alert", { key: alert.key, state, text: alert.text }),
    onDesktop && showOnDesktop(text),
  ]);
}

async function showOnDesktop(text: string): Promise<void> {
  const [name, ...args] = desktopCommand(text);
  if (findProgram(name)) await execa(name, args, { timeout: 5000, reject: false, stdio: "ignore" });
}

export function desktopCommand(text: string): [string, ...string[]] {
  const script = [
    "-e",
    "on run argv",
    "-e",
    'display notification (item 1 of argv) with title "Relaygent"',
    "-e",
    "end run",
  ];
  // A notification's body may be read as markup.
  const escaped = text.replace(/[&<>\\]/g, (character) => `&#${character.charCodeAt(0)};`);
  return process.platform === "darwin"
    ? ["osascript", ...script, "--", text]
    : ["notify-send", "--", "Relaygent", escaped];
}
