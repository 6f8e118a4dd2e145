import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Home } from "../home/layout.ts";
import { isInside } from "../lib/files.ts";

/** Agents work and read logs in these folders of the home all day, and the intent is in none of them. */
const APART = ["worktrees", "files", "logs"];
/** Stands for the home while a command is split into words, since its path may hold spaces. */
const HOME = "\0";
const MAX_FOLDERS = 20;

/** Whether writing this one file changes the intent. */
export function isIntent(home: Home, file: string, cwd: string): boolean {
  return /(^|\/)intent\.md$/i.test(file) || real(resolve(cwd, file)) === real(home.intent);
}

/**
 * Whether a command could change the intent: it names the file, or names or runs in the home, the knowledge base or a
 * folder around them. This reads words, not shell syntax, so it catches mistakes and not disguises.
 */
export function mayReachIntent(home: Home, command: string, cwd: string): boolean {
  if (/intent\.md/i.test(command)) return true;
  const [root, kb] = [real(home.root), real(home.kb)];
  const isOurs = (path: string): boolean =>
    isInside(kb, path) || (isInside(root, path) && !APART.some((name) => isInside(join(root, name), path)));
  const folders = new Set([real(cwd)]);
  if (isOurs(real(cwd))) return true;
  const words = wordsOf(home, command);
  return words.some((word, at) => {
    const [fixed = "", ...wild] = word.split(/[*?{]/);
    return [...folders].some((folder) => {
      const path = real(resolve(folder, fixed));
      if (/^(cd|pushd|-C)$/.test(words[at - 1] ?? "") && folders.size < MAX_FOLDERS) folders.add(path);
      // A lone slash is far more often a division or a comment than a folder.
      const isAround =
        path !== "/" && (wild.length && !/(^|\/)$/.test(fixed) ? kb.startsWith(path) : isInside(path, kb));
      return isOurs(path) || isAround;
    });
  });
}

function wordsOf(home: Home, command: string): string[] {
  return command
    .replace(/\\(?= )|["']/g, "")
    .replace(/\$\{?RELAYGENT_HOME\b\}?/g, HOME)
    .replace(/\$\{?HOME\b\}?|(?<![\w/.])~(?![\w.])/g, homedir)
    .replace(/\$\{?PWD\b\}?/g, ".")
    .replaceAll(real(home.root), HOME)
    .replaceAll(home.root, HOME)
    .split(/[\s;|&<>()[\]=,:`]+/)
    .filter(Boolean)
    .map((word) => word.replaceAll(HOME, () => home.root));
}

function real(path: string): string {
  return existsSync(path) ? realpathSync(path) : path;
}
