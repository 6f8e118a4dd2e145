import { chmodSync, existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { isExecutable } from "./environment.ts";
import { RelayError } from "./errors.ts";
import { shellQuote } from "./text.ts";

/** On macOS node-pty starts each program through a helper, which version 1.1.0 ships without its run bit. */
export function mendPty(folder = join(createRequire(import.meta.url).resolve("node-pty"), "../..")): void {
  const helper = join(folder, "prebuilds", `${process.platform}-${process.arch}`, "spawn-helper");
  if (!existsSync(helper) || isExecutable(helper)) return;
  try {
    chmodSync(helper, 0o755);
  } catch {
    throw new RelayError(
      "The terminal's helper program may not be run.",
      `Run \`sudo chmod +x ${shellQuote(helper)}\`.`,
    );
  }
}
