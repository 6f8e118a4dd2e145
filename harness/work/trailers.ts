import { chmodSync, lstatSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { misuse, RelayError } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { git, gitLog, requireRepository, resolveRevision } from "../lib/git.ts";

const MARK = "# Added by `relaygent git-hooks install`.";

/** It needs neither the daemon nor Node, and only the hook that it took the place of can fail a commit. */
function script(runKept: string): string {
  return `#!/bin/sh
${MARK}
if [ -x "$0.kept" ]; then ${runKept} "$@" || exit; fi
[ -n "$RELAYGENT_SESSION" ] && [ "$2" != commit ] || exit 0
for replay in rebase-merge rebase-apply CHERRY_PICK_HEAD; do [ -e "$(git rev-parse --git-path $replay)" ] && exit 0; done
[ -n "$(sed '/^. -* >8 -*$/,$d' "$1" | git stripspace --strip-comments)" ] || exit 0
git interpret-trailers --in-place --no-divider --if-exists doNothing --trailer "Relaygent-Agent: $RELAYGENT_AGENT" \\
  --trailer "Relaygent-Generation: $RELAYGENT_GENERATION" --trailer "Relaygent-Session: $RELAYGENT_SESSION" "$1"
exit 0
`;
}

export async function installHook(cwd: string): Promise<{ file: string; kept: string | null }> {
  const file = await hookFile(cwd);
  const kept = `${file}.kept`;
  if (exists(file) && !readText(file)?.includes(MARK)) {
    if (exists(kept)) {
      throw new RelayError(`Both ${file} and ${kept} exist.`, "Join them into the first, and run this again.");
    }
    renameSync(file, kept);
  }
  // Hook managers find their work by the hook's name, so a shell script is run under its old one.
  const shell = /^#! ?(\S*\/(?:env +)?(?:ba|da|z)?sh(?: +-\w+)?)\s*$/.exec(readText(kept)?.split("\n")[0] ?? "")?.[1];
  writeAtomic(file, script(shell ? `${shell} -c '. "$0.kept"' "$0"` : '"$0.kept"'));
  chmodSync(file, 0o755);
  return { file, kept: exists(kept) ? kept : null };
}

export async function removeHook(cwd: string): Promise<{ file: string }> {
  const file = await hookFile(cwd);
  if (!readText(file)?.includes(MARK)) throw new RelayError(`${file} is not Relaygent's hook.`, "Nothing was changed.");
  rmSync(file);
  if (exists(`${file}.kept`)) renameSync(`${file}.kept`, file);
  return { file };
}

export interface Attribution {
  commit: string;
  subject: string;
  at: number;
  agent: string;
  generation: number;
  sessionId: string;
}

/** Who made a commit, or the commit that last changed `FILE:LINE`, by its trailers. */
export async function attribute(cwd: string, target: string): Promise<Attribution> {
  const [, file, line] = /^(.+):(\d+)$/s.exec(target) ?? [];
  await requireRepository(cwd, "nothing there has a commit");
  const blame = ["blame", "--porcelain", "--no-ignore-revs-file", "-L", `${line},${line}`, "--"];
  const revision = file ? (await git(cwd, [...blame, file])).split(" ", 1).join() : target;
  if (/^0+$/.test(revision)) {
    throw new RelayError(`${target} is not committed yet.`, "`relaygent diff N` shows what a generation changed.");
  }
  const commit = await resolveRevision(cwd, `${revision}^{commit}`);
  if (!commit) throw misuse(`${target} is neither a commit here nor FILE:LINE.`);
  const trailer = (key: string): string => `%(trailers:key=Relaygent-${key},valueonly,separator=%x20)`;
  const format = {
    at: "%at",
    agent: trailer("Agent"),
    generation: trailer("Generation"),
    sessionId: trailer("Session"),
    subject: "%s",
  };
  const [made] = await gitLog(cwd, format, ["--max-count=1", commit]);
  if (made?.agent) return { ...made, commit, at: Number(made.at) * 1000, generation: Number(made.generation) };
  throw new RelayError(
    `${commit.slice(0, 7)} "${made?.subject}" has no Relaygent trailers.`,
    "An agent's commits get them after `relaygent git-hooks install`.",
  );
}

async function hookFile(cwd: string): Promise<string> {
  await requireRepository(cwd, "it has no hooks");
  const folder = await git(cwd, ["rev-parse", "--path-format=absolute", "--git-path", "hooks"]);
  return join(folder, "prepare-commit-msg");
}

function exists(path: string): boolean {
  return !!lstatSync(path, { throwIfNoEntry: false });
}
