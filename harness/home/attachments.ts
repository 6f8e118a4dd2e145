import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, realpathSync, statSync } from "node:fs";
import { basename, extname, join, relative, resolve } from "node:path";
import { forbidden, misuse } from "../lib/errors.ts";
import { isInside } from "../lib/files.ts";
import { allHomes, type Home } from "./layout.ts";

/** The real path of a file that may leave the machine: the agent's own work, and nothing private that lies among it. */
export function shareable(given: string, cwd: string, home: Home): string {
  const named = resolve(cwd, given);
  if (!existsSync(named) || !statSync(named).isFile()) {
    throw misuse(`There is no file ${named}.`, "Give the path of an existing file.");
  }
  const path = realpathSync(named);
  const around = (folders: string[]): string[] =>
    folders
      .filter((folder) => existsSync(folder))
      .map((folder) => realpathSync(folder))
      .filter((folder) => isInside(folder, path));
  // The innermost folder decides, since a project may hold a home and a home may hold a worktree.
  const innermost = (folders: string[]): string => folders.sort((a, b) => b.length - a.length)[0] ?? "";
  const open = innermost(around([cwd, home.files, home.kb]));
  const closed = innermost(around([home, ...allHomes()].map(({ root }) => root)));
  if (open.length > closed.length && !/(^|\/)\./.test(relative(open, path))) return path;
  throw forbidden(
    `${given} may not leave this machine.`,
    `Only files in ${cwd}, the knowledge base and ${home.files} may, and no hidden ones.`,
  );
}

/** Where to keep a file whose name a stranger chose. Each gets a folder of its own, so that none replaces another. */
export function placeFor(folder: string, name: string, key: string = randomUUID().slice(0, 8)): string {
  mkdirSync(join(folder, key), { recursive: true, mode: 0o700 });
  return join(folder, key, safeName(name));
}

/** A name that is harmless in a path, a shell and a prompt. */
export function safeName(name: string): string {
  const clean = name.replace(/[^\p{L}\p{N}._-]+/gu, "_").replace(/^[.-]+/, "");
  const ending = extname(clean).length <= 10 ? extname(clean) : "";
  return Array.from(basename(clean, ending)).slice(0, 50).join("") + ending || "file";
}

/** A download's bytes, until there are more than `most`: a size that the sender states is only their word. */
export async function* limited(
  body: AsyncIterable<Uint8Array>,
  most: number,
  refusal: Error,
): AsyncGenerator<Uint8Array> {
  let left = most;
  for await (const chunk of body) {
    left -= chunk.length;
    if (left < 0) throw refusal;
    yield chunk;
  }
}
