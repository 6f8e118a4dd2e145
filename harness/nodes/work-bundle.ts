import { appendFileSync, mkdirSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { RelayError } from "../lib/errors.ts";
import { git, requireRepository } from "../lib/git.ts";
import type { Services } from "../relay/services.ts";
import { parcelFile } from "../work/parcel.ts";

const MAX_BYTES = 500 << 20;
const PIECE_BYTES = 512 << 10;

type Folders = Pick<Services, "cwd" | "home">;

/** The tips of this repository, so that the other side can leave out what is here. */
export async function tipsOf(cwd: string): Promise<string[]> {
  await requireRepository(cwd, "it cannot take an agent's work", "Clone the project there.");
  const tips = await git(cwd, ["for-each-ref", "--count=200", "--sort=-committerdate", "--format=%(objectname)"]);
  return tips.split("\n").filter(Boolean);
}

/** A pack in pieces that one call carries. */
export function* piecesOf(pack: Buffer): Generator<{ offset: number; base64: string }> {
  if (pack.length > MAX_BYTES) {
    throw new RelayError("The work is more than 500 MB ahead of the other node.", "Push it, and fetch there first.");
  }
  for (let offset = 0; offset < pack.length; offset += PIECE_BYTES) {
    yield { offset, base64: pack.toString("base64", offset, offset + PIECE_BYTES) };
  }
}

export function receivePiece({ home }: Folders, checkpoint: string, offset: number, base64: string): void {
  const file = parcelFile(home, checkpoint);
  if (!offset) rmSync(file, { force: true });
  if (offset > MAX_BYTES || offset !== (statSync(file, { throwIfNoEntry: false })?.size ?? 0)) {
    throw new RelayError("A piece of the work is missing.", "Move it again.");
  }
  mkdirSync(dirname(file), { recursive: true });
  appendFileSync(file, Buffer.from(base64, "base64"), { mode: 0o600 });
}
