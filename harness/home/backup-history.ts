import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type GitOptions, git, gitBytes } from "../lib/git.ts";
import { MAX_SEARCHED_BYTES, maskContent } from "./backup-secrets.ts";
import type { Home } from "./layout.ts";
import type { Secrets } from "./secrets.ts";

const OWN: GitOptions = { scope: "own" };
const BATCH_BYTES = 32 << 20;
const LEFT_OUT = Buffer.from("This file may have held a secret, so a backup left it out.\n");

/** Gives the staged knowledge base its history, without the values of `secrets`. Returns what was left out. */
export async function copyHistory(kb: string, stage: Home, secrets: Secrets | undefined): Promise<string[]> {
  const scratch = join(stage.root, ".history");
  // A clone is consistent even while a commit is being made, and has nothing that no branch or tag leads to.
  const clone = (from: string, to: string): Promise<string> =>
    git(kb, ["clone", "--quiet", "--bare", "--no-local", from, to], OWN);
  mkdirSync(scratch);
  const copy = join(scratch, "copy.git");
  await clone(".", copy);
  const isRewritten = !!secrets && (await maskHistory(copy, scratch, secrets));
  await clone(copy, join(stage.kb, ".git"));
  rmSync(scratch, { recursive: true });
  for (const step of ["config core.bare false", "remote remove origin", "reset --quiet"]) {
    await git(stage.kb, step.split(" "), OWN);
  }
  return isRewritten
    ? [
        "The knowledge base's history held secrets. Its copy has them masked, so its commits have new ids, and no longer continue those at memory.remote.",
      ]
    : [];
}

/** Returns whether there was anything to mask. */
async function maskHistory(repository: string, scratch: string, secrets: Secrets): Promise<boolean> {
  // During a rebase HEAD is on no branch, and would keep the old commits alive.
  if (!(await git(repository, ["symbolic-ref", "--quiet", "HEAD"], { ...OWN, mayFindNothing: true }))) {
    await git(repository, ["branch", "--force", "at-backup", "HEAD"], OWN);
    await git(repository, ["symbolic-ref", "HEAD", "refs/heads/at-backup"], OWN);
  }
  const replacements = await maskBlobs(repository, scratch, secrets);
  const flags = ["--all", "--no-data", "--signed-tags=strip", "--reencode=yes"];
  const stream = await gitBytes(repository, ["fast-export", ...flags], OWN);
  const pieces: Buffer[] = [];
  for (let at = 0; at < stream.length; ) {
    const end = stream.indexOf("\n", at) + 1 || stream.length;
    const line = stream.toString("utf8", at, end);
    const length = Number(/^data (\d+)\n/.exec(line)?.[1] ?? -1);
    if (length >= 0) {
      const message = secrets.maskBytes(stream.subarray(end, end + length));
      pieces.push(Buffer.from(`data ${message.length}\n`), message);
    } else {
      const replaced = line.replace(/(?<=^M \d+ )\w+/, (blob) => replacements.get(blob) ?? blob);
      const masked = replaced.replace(/(?<=^(M \d+ \w+|D|author|committer|tagger) ).*/, (rest) =>
        secrets.maskName(rest),
      );
      pieces.push(masked === line ? stream.subarray(at, end) : Buffer.from(masked));
    }
    at = end + Math.max(0, length);
  }
  const input = Buffer.concat(pieces);
  if (input.equals(stream)) return false;
  await git(repository, ["fast-import", "--force", "--quiet"], { ...OWN, input });
  return true;
}

/** Stores a masked copy of each file version that holds a secret, and returns the new ids by the old. */
async function maskBlobs(repository: string, scratch: string, secrets: Secrets): Promise<Map<string, string>> {
  const listing = await git(repository, ["cat-file", "--batch-all-objects", "--batch-check"], OWN);
  const blobs = [...listing.matchAll(/^(\w+) blob (\d+)$/gm)].map(([, id = "", size]) => ({ id, size: Number(size) }));
  const masked: string[] = [];
  const replace = (id: string, content: Buffer): void => {
    writeFileSync(join(scratch, id), content);
    masked.push(id);
  };
  for (const { id, size } of blobs) if (size > MAX_SEARCHED_BYTES) replace(id, LEFT_OUT);
  for (const waiting = blobs.filter(({ size }) => size <= MAX_SEARCHED_BYTES); waiting.length; ) {
    let bytes = 0;
    const batch = waiting.splice(0, waiting.findIndex(({ size }) => (bytes += size) > BATCH_BYTES) + 1 || Infinity);
    const input = batch.map(({ id }) => `${id}\n`).join("");
    const output = await gitBytes(repository, ["cat-file", "--batch"], { ...OWN, input });
    let at = 0;
    for (const { id, size } of batch) {
      const start = output.indexOf("\n", at) + 1;
      const content = output.subarray(start, start + size);
      const safe = maskContent(content, secrets) ?? LEFT_OUT;
      if (!safe.equals(content)) replace(id, safe);
      at = start + size + 1;
    }
  }
  const input = masked.map((id) => `../${id}\n`).join("");
  const ids = (await git(repository, ["hash-object", "-w", "--no-filters", "--stdin-paths"], { ...OWN, input })).split(
    "\n",
  );
  return new Map(masked.map((id, index) => [id, ids[index] as string]));
}
