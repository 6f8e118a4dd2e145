import { existsSync, mkdirSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathsIn, readText, statsOf } from "../lib/files.ts";

/** An ignored file keeps `git clean` and `git stash -u` from trying to remove the folder. */
const MARKER = "# Keeps this folder in place while a sandbox holds it read-only.\n/.gitignore\n";

/** Linux can give a rule only to what exists. */
export function holdPlace(folder: string): void {
  if (statsOf(folder) || !statsOf(dirname(folder))?.isDirectory()) return;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, ".gitignore"), MARKER, { flag: "wx" });
}

/** Takes back what `holdPlace` made, and leaves what has been put there since. No sandbox may be using it. */
export function removePlaceholder(folder: string): void {
  const marker = join(folder, ".gitignore");
  if (!statsOf(folder)?.isDirectory()) return;
  if (existsSync(join(folder, "worktrees"))) removePlaceholder(join(folder, "worktrees"));
  if (!statsOf(marker)?.isFile() || readText(marker) !== MARKER) return;
  rmSync(marker);
  if (!pathsIn(folder).length) rmdirSync(folder);
}
