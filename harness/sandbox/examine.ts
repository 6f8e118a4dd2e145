import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../home/layout.ts";
import { runCommand } from "../lib/command.ts";
import { findProgram } from "../lib/environment.ts";
import { privateTemporaryFolder } from "../lib/files.ts";
import { oneLine } from "../lib/text.ts";
import { commonLimits } from "./places.ts";
import { commandFor } from "./plan.ts";

const PACKAGES = { bwrap: "bubblewrap", socat: "socat", bash: "bash" };

/** What this platform cannot hold. */
export function gapsOfSandbox(): string {
  return process.platform === "darwin"
    ? "On macOS it leaves every port of this machine open."
    : "On Linux it cannot guard a file that does not exist yet, such as .mcp.json, nor a socket that appears in your home folder during a session.";
}

/** Why no sandbox can start here, found by starting one. */
export async function obstacleToSandbox(root: string, home: Home): Promise<string | undefined> {
  const lacking = Object.entries(PACKAGES).filter(([name]) => process.platform === "linux" && !findProgram(name));
  if (lacking.length) {
    const names = lacking.map(([, name]) => name);
    return `The sandbox needs ${names.join(" and ")}. Run \`sudo apt-get install ${names.join(" ")}\`.`;
  }
  const temporary = mkdtempSync(join(privateTemporaryFolder(), "trial-"));
  try {
    const places = { temporary, shared: temporary, refusals: join(temporary, "refused") };
    const program = { argv: ["true"], cwd: "/", env: {}, unset: [], logins: [], reserved: [] };
    const argv = commandFor(root, { ...program, ...places, limits: commonLimits(root, home) });
    const { exitCode, output } = await runCommand(argv, { cwd: "/", timeoutMs: 60_000 });
    if (exitCode === 0) return undefined;
    const remedy =
      process.platform === "linux"
        ? "bubblewrap needs user namespaces: on Ubuntu, give it an AppArmor profile that allows `userns`; in a container, allow them there."
        : "It cannot start inside another sandbox.";
    return `The sandbox cannot start (${oneLine(output.split("\n")[0] || "it did not answer", 300)}). ${remedy}`;
  } finally {
    rmSync(temporary, { recursive: true, force: true });
  }
}
