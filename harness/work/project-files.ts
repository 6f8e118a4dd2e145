import { existsSync } from "node:fs";
import { join } from "node:path";
import { findRepository, gitEntries } from "../lib/git.ts";
import { readFolder } from "./workspace.ts";

/** What tools make, and make again. */
export const MADE = /^(\.git|node_modules|__pycache__|\.?venv|\.\w*cache|\.DS_Store|target)$/;

/** The files below `folder` that git does not ignore, with those of the repositories within it. */
export async function filesIn(folder: string): Promise<string[]> {
  const listing = gitEntries(folder, ["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"]);
  const lines = await listing.catch(async (error: unknown) => {
    if (await findRepository(folder)) throw error;
  });
  if (!lines) return (await readFolder(folder, MADE)).files.map(({ path }) => path);
  const files: string[] = [];
  for (const line of lines) {
    const named = line.slice(line.startsWith("?") ? 2 : line.indexOf("\t") + 1);
    const path = line.startsWith("160000 ", 2) && !line.startsWith("?") ? `${named}/` : named;
    if (!path.endsWith("/")) files.push(path);
    else if (existsSync(join(folder, path, ".git")) && !path.startsWith(".claude/worktrees/")) {
      for (const inner of await filesIn(join(folder, path))) files.push(path + inner);
    }
  }
  return files;
}

/** A star may stay within a folder or reach below it, and a pattern holds for either reading. */
export function pathspecs(patterns: string[]): string[] {
  return patterns.flatMap((pattern) => {
    const path = pattern.replace(/^\.?\//, "");
    return [`:(glob)${path}`, `:(top)${path}`];
  });
}
