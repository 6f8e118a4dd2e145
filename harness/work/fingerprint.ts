import { createHash } from "node:crypto";
import { closeSync, constants, existsSync, openSync, readlinkSync, readSync, type Stats } from "node:fs";
import { join, relative } from "node:path";
import { isInside, statsOf, withinReach } from "../lib/files.ts";
import { gitEntries } from "../lib/git.ts";
import { entriesOf, mapInSlices, readFolder, readWorkspace, type Workspace } from "./workspace.ts";

/** Of a file with more pieces than this, that many are read, evenly spread. */
const PIECES = { bytes: 64 << 10, most: 320 };
/** A file's times may be too coarse to show a second write within this. */
const SETTLED_MS = 2000;
/** How far below an ignored folder another repository is looked for. */
const IGNORED_DEPTH = 2;
const DEPENDENCIES = /(^|\/)(node_modules|__pycache__|\.?venv|\.\w*cache)\/?$/;

type Digests = Map<string, { stamp: string; digest: string }>;

/** Hashes what files hold, so that a touch, the same bytes again or an empty commit is no change. */
export class Fingerprints {
  readonly #home: string;
  #known: Digests = new Map();

  /** The home may lie in the project, and its letters and other agents' worktrees are no work of this agent's. */
  constructor(home: string) {
    this.#home = home;
  }

  async of(...workspaces: Workspace[]): Promise<string> {
    const seen: Digests = new Map();
    const hashes: string[] = [];
    for (const workspace of workspaces) hashes.push(await this.#hash(workspace, seen));
    this.#known = seen;
    return hashes.join("");
  }

  async #hash(workspace: Workspace, seen: Digests): Promise<string> {
    const root = workspace.top ?? workspace.folder;
    const repositories = new Set(workspace.repositories ?? (await repositoriesIn(workspace, root)));
    const paths = new Set(workspace.files.map(({ path }) => path.replace(/\/$/, "")));
    const home = isInside(this.#home, root) ? undefined : `${relative(root, this.#home)}/`;
    const isWork = (path: string): boolean => !home || !path.startsWith(home);
    const files = [...paths].filter((path) => isWork(path) && !repositories.has(path)).sort();
    const hash = createHash("sha1").update(workspace.head?.tree ?? "");
    const piece = Buffer.allocUnsafe(PIECES.bytes);
    await mapInSlices(files, (path) => hash.update(`${path}\0${this.#digest(`${root}/${path}`, seen, piece)}\0`));
    for (const path of [...repositories].filter(isWork).sort()) {
      const folder = join(root, path);
      // Work in a repository that git cannot read still shows in its files.
      const inner = await readWorkspace(folder).catch(() => undefined);
      hash.update(`${path}\0${await this.#hash(inner?.top === folder ? inner : await readFolder(folder), seen)}\0`);
    }
    return hash.digest("hex");
  }

  #digest(file: string, seen: Digests, piece: Buffer): string {
    const stats = statsOf(file);
    if (!stats) return "gone";
    if (stats.isSymbolicLink()) return `link ${withinReach(() => readlinkSync(file))}`;
    if (!stats.isFile()) return "special";
    const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
    const known = this.#known.get(file);
    const digest = known?.stamp === stamp ? known.digest : withinReach(() => hashFile(file, stats, piece));
    if (digest && Date.now() - stats.ctimeMs > SETTLED_MS) seen.set(file, { stamp, digest });
    return `${stats.size} ${stats.mode & 0o100} ${digest}`;
  }
}

function hashFile(file: string, { size }: Stats, piece: Buffer): string {
  const hash = createHash("sha1");
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    for (let at = 0; at < size; at += Math.max(PIECES.bytes, Math.ceil(size / PIECES.most))) {
      hash.update(piece.subarray(0, readSync(descriptor, piece, 0, piece.length, at)));
    }
    return hash.digest("base64");
  } finally {
    closeSync(descriptor);
  }
}

/** Submodules, and repositories that are untracked or ignored: the project's own status tells little or nothing of them. */
async function repositoriesIn({ folder, files }: Workspace, top: string): Promise<string[]> {
  const list = (...args: string[]): Promise<string[]> => gitEntries(folder, ["ls-files", "-z", "--full-name", ...args]);
  const [tracked, ignored] = await Promise.all([
    list("--stage"),
    list("--others", "--ignored", "--exclude-standard", "--directory"),
  ]);
  const submodules = tracked.flatMap((line) => (line.startsWith("160000 ") ? line.slice(line.indexOf("\t") + 1) : []));
  const found: string[] = [];
  const candidates = [
    ...[...submodules, ...files.map(({ path }) => path).filter(isFolder)].map((path) => ({ path, depth: 0 })),
    ...ignored.filter(isFolder).map((path) => ({ path, depth: IGNORED_DEPTH })),
  ];
  await mapInSlices(candidates, ({ path, depth }) => {
    const inner = join(top, path);
    if (DEPENDENCIES.test(path) || !relative(folder, inner)) return;
    if (existsSync(join(inner, ".git"))) return void found.push(relative(top, inner));
    for (const entry of depth ? entriesOf(inner) : []) {
      if (entry.isDirectory()) candidates.push({ path: join(path, entry.name), depth: depth - 1 });
    }
  });
  return found;
}

function isFolder(path: string): boolean {
  return path.endsWith("/");
}
