import { existsSync } from "node:fs";
import { execa } from "execa";
import { serviceFor } from "../daemon/service-files.ts";
import type { Finding } from "../engines/engine.ts";
import type { Home } from "../home/layout.ts";
import { oneLine } from "../lib/text.ts";

const ASK = { reject: false, timeout: 30_000, stdin: "ignore", env: { LC_ALL: "C" } } as const;
const NO_LOGIND = /not been booted with systemd|Failed to (connect to|create) .*bus/;

/** Sees to it that the service manager will be there to keep the relay running, or says why it will not. */
export function settleLogin(platform: NodeJS.Platform = process.platform): Promise<Finding> {
  const uid = String(process.getuid?.());
  return platform === "darwin" ? checkScreenLogin(uid) : settleLingering(uid);
}

/** Nothing for a home that has no service. */
export async function checkService(home: Home): Promise<Finding[]> {
  return existsSync(serviceFor(home.root, "").file) ? [await settleLogin()] : [];
}

/** Without lingering, systemd ends the user's manager, and all that it runs, ten seconds after the last logout. */
async function settleLingering(uid: string): Promise<Finding> {
  const { stdout } = await execa("loginctl", ["show-user", uid, "--property=Linger"], ASK);
  if (stdout === "Linger=yes") return finding("ok", "It starts at boot, and outlasts your logout.");
  const { failed, stderr, code } = await execa("loginctl", ["--no-ask-password", "enable-linger", uid], ASK);
  if (!failed) {
    return finding("ok", "Lingering is now on for your user, so it starts at boot and outlasts your logout.");
  }
  if (code === "ENOENT" || NO_LOGIND.test(stderr)) return finding("ok", "It starts with your user's service manager.");
  return finding(
    "fail",
    `systemd would stop the relay when you log out, because lingering is off and could not be turned on (${oneLine(stderr, 120) || "no answer"}). Run \`sudo loginctl enable-linger ${uid}\`.`,
  );
}

async function checkScreenLogin(uid: string): Promise<Finding> {
  const { exitCode } = await execa("launchctl", ["print", `gui/${uid}`], { ...ASK, stdout: "ignore" });
  if (!exitCode) return finding("ok", "It starts when you log in at the screen.");
  return finding(
    "fail",
    `launchd runs your agents only while you are logged in at this Mac's screen, and ssh does not count (there is no gui/${uid}). Log in there or through Screen Sharing; automatic login does so after a reboot.`,
  );
}

function finding(level: Finding["level"], text: string): Finding {
  return { name: "Service", level, text };
}
