import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { readText, statsOf } from "../../lib/files.ts";
import { hostsIn } from "../../sandbox/hosts.ts";
import { dataOnly, type Needs, type Place, VENDORS } from "../confined.ts";

/** It installs programs into `bin`, and keeps git repositories, with their settings, in `snapshot`. */
const DATA = /^(?!bin$|snapshot$)/;

const IGNORED = ["node_modules", "package.json", "package-lock.json", "bun.lock", ".gitignore"];

export function privatePaths(): string[] {
  return [folderOf("DATA", ".local/share")];
}

export function needs({ kept, cwd }: Place): Needs {
  const [settings, data] = [folderOf("CONFIG", ".config"), folderOf("DATA", ".local/share")];
  const state = folderOf("STATE", ".local/state");
  for (const folder of [settings, state]) mkdirSync(folder, { recursive: true });
  // It does not start where it cannot write this file into a folder of settings.
  for (const folder of [settings, join(homedir(), ".opencode"), join(cwd, ".opencode")]) {
    const file = join(folder, ".gitignore");
    if (statsOf(folder)?.isDirectory() && !statsOf(file)) writeFileSync(file, IGNORED.join("\n"), { flag: "wx" });
  }
  const texts = ["opencode.json", "opencode.jsonc"].map((name) => readText(join(settings, name)));
  const urls = [...texts, process.env.OPENCODE_CONFIG_CONTENT].join().match(/"baseURL"\s*:\s*"[^"]*"/g) ?? [];
  const { guard } = dataOnly(data, DATA, { bin: null, snapshot: null });
  return {
    write: [data, state],
    guard,
    show: [settings],
    hosts: [...VENDORS, "opencode.ai", "models.dev", ...hostsIn(urls)],
    // It runs the packages in its cache, so it gets one apart from the user's.
    env: { XDG_CACHE_HOME: join(kept, "cache") },
  };
}

function folderOf(kind: string, usual: string): string {
  return join(process.env[`XDG_${kind}_HOME`] || join(homedir(), usual), "opencode");
}
