import { plural } from "../../lib/text.ts";
import type { Landing } from "./records.ts";

export function landedText(name: string, { target, passed, committed }: Landing): string {
  if (!passed || passed.commit === passed.from) return `${name} has nothing to land: ${target} has all of its work.`;
  const how = passed.checks
    ? `landed on ${target} after ${plural(passed.checks, "check")}`
    : `landed unchecked on ${target}`;
  const forIt = committed.length ? ` Its uncommitted files were committed for it: ${committed.join(", ")}.` : "";
  return `The work of ${name} ${how}: ${plural(passed.commits, "commit")}, up to ${passed.commit.slice(0, 7)}.${forIt}`;
}

export function standingText(name: string, landing: Landing): string {
  const { state, target, problem, leftovers } = landing;
  const tidied = leftovers
    ? `\nWhat the checks left in its worktree was removed, and \`relaygent undo @${leftovers}\` brings it back.`
    : "";
  if (state === "landed") return `${landedText(name, landing)}${tidied}`;
  if (state === "queued") return `The work of ${name} is queued, and lands on ${target} when ${name} is done.`;
  const next = {
    returned: `It has gone back to ${name}, and is tried again when that is done.`,
    blocked: "It lands once the way is clear.",
    failed: "",
  };
  return `The work of ${name} has not landed on ${target}. ${problem}\n${next[state]}`.trim();
}
