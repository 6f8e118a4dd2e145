import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { RelayError } from "../lib/errors.ts";
import { git, requireRepository } from "../lib/git.ts";
import type { Services } from "../relay/services.ts";
import { commitSnapshot } from "../work/checkpoints.ts";
import { readWorkspace } from "../work/workspace.ts";

const MAX_BYTES = 500 << 20;
const PIECE_BYTES = 512 << 10;

type Folders = Pick<Services, "cwd" | "home">;

/** A working tree as one commit, whose parent is the commit that it was at. */
export async function checkpointOf({ cwd, checkpoints }: Pick<Services, "cwd" | "checkpoints">): Promise<string> {
  const snapshot = await checkpoints.snapshot(await readWorkspace(cwd));
  if (!snapshot?.parent) {
    throw new RelayError(
      `${cwd} is not a git repository with a commit, so its work cannot travel.`,
      "Run `git init` there, and commit.",
    );
  }
  if (snapshot.skipped.length) {
    throw new RelayError(
      `${snapshot.skipped[0]} is untracked and too large to travel.`,
      "Commit it, or add it to .gitignore.",
    );
  }
  return commitSnapshot(snapshot, "Checkpoint of a move");
}

/** The tips of this repository, so that the other side can leave out what is here. */
export async function tipsOf(cwd: string): Promise<string[]> {
  await requireRepository(cwd, "it cannot take an agent's work", "Clone the project there.");
  const tips = await git(cwd, ["for-each-ref", "--count=200", "--sort=-committerdate", "--format=%(objectname)"]);
  return tips.split("\n").filter(Boolean);
}

/** Yields a git bundle of the checkpoint, in pieces that one call carries. */
export async function* bundlePieces(
  { cwd, home }: Folders,
  checkpoint: string,
  theirTips: string[],
): AsyncGenerator<{ offset: number; base64: string }> {
  const [ref, file] = [`refs/relaygent/moves/${checkpoint}`, join(home.run, `${checkpoint}.outgoing`)];
  const known = await git(cwd, ["cat-file", "--batch-check=%(objectname) %(objecttype)"], {
    input: theirTips.join("\n"),
  });
  const shared = known.split("\n").flatMap((line) => (line.endsWith(" commit") ? `^${line.split(" ")[0]}` : []));
  try {
    await git(cwd, ["update-ref", ref, checkpoint]);
    await git(cwd, ["bundle", "create", "--quiet", file, ref, ...shared]);
    if (statSync(file).size > MAX_BYTES) {
      throw new RelayError("The work is more than 500 MB ahead of the other node.", "Push it, and fetch there first.");
    }
    const bytes = readFileSync(file);
    for (let offset = 0; offset < bytes.length; offset += PIECE_BYTES) {
      yield { offset, base64: bytes.toString("base64", offset, offset + PIECE_BYTES) };
    }
  } finally {
    rmSync(file, { force: true });
    await git(cwd, ["update-ref", "-d", ref]);
  }
}

export function receivePiece(services: Folders, checkpoint: string, offset: number, base64: string): void {
  const file = incomingFile(services, checkpoint);
  if (!offset) rmSync(file, { force: true });
  if (offset > MAX_BYTES || offset !== (statSync(file, { throwIfNoEntry: false })?.size ?? 0)) {
    throw new RelayError("A piece of the work is missing.", "Move it again.");
  }
  mkdirSync(dirname(file), { recursive: true });
  appendFileSync(file, Buffer.from(base64, "base64"), { mode: 0o600 });
}

/** Takes the received bundle's objects into the project's repository. */
export async function importBundle(services: Folders, checkpoint: string): Promise<void> {
  const file = incomingFile(services, checkpoint);
  if (existsSync(file)) await git(services.cwd, ["bundle", "unbundle", file]).finally(() => rmSync(file));
}

function incomingFile({ home }: Folders, checkpoint: string): string {
  return join(home.run, `${checkpoint}.incoming`);
}
