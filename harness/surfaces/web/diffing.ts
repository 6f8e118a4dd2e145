import { diffArrays, parsePatch, type StructuredPatchHunk, structuredPatch } from "diff";

// All that needs the diff library, which is loaded when a page first shows a change.

const ALIGN_MS = 500;

export interface DiffLine {
  kind: "added" | "removed" | "same" | "meta";
  text: string;
  /** In the old file for a removed line, and otherwise in the new. */
  number?: number;
}

export function linesOfPatch(patch: string): DiffLine[] {
  try {
    const files = parsePatch(patch);
    const lines = files.flatMap(({ hunks }) => hunks.flatMap(linesOf));
    if (lines.length) return lines;
    const why = files.some(({ isBinary }) => isBinary) ? "The file is binary." : "No line has changed.";
    return [{ kind: "meta", text: why }];
  } catch {
    // A patch that was cut short, or had a secret of several lines masked, no longer adds up.
    return patch.split("\n").map((text) => ({ kind: "meta", text }));
  }
}

/** All of both texts, without numbers, since they may be only parts of a file. */
export function linesBetween(before: string, after: string): DiffLine[] {
  const ended = (text: string): string => text.replace(/(?<=[^\n])$/, "\n");
  const whole = { context: Infinity, timeout: ALIGN_MS };
  const hunks = structuredPatch("", "", ended(before), ended(after), "", "", whole)?.hunks;
  const all = (kind: DiffLine["kind"], text: string): DiffLine[] =>
    text.split("\n").map((each) => ({ kind, text: each }));
  // Two texts with nothing in common take too long to align, and need no aligning.
  if (!hunks) return [...all("removed", before), ...all("added", after)];
  return hunks.flatMap(linesOf).flatMap(({ kind, text }) => (kind === "meta" ? [] : { kind, text }));
}

/** `base` with the changes of both. Where both wrote at one place, the lines of both are kept, and those they share once. */
export function merged(base: string, theirs: string, mine: string): string {
  const lines = base.split("\n");
  const [one, other] = [editsOf(lines, theirs), editsOf(lines, mine)];
  return [...lines, undefined]
    .flatMap((line, at) => [
      ...diffArrays(one.added[at] ?? [], other.added[at] ?? []).flatMap(({ value }) => value),
      ...(line === undefined || one.removed.has(at) || other.removed.has(at) ? [] : [line]),
    ])
    .join("\n");
}

/** By the line of `base`: what `text` has before it, and whether it lacks it. */
function editsOf(base: string[], text: string): { added: (string[] | undefined)[]; removed: Set<number> } {
  const [added, removed] = [[] as string[][], new Set<number>()];
  let at = 0;
  for (const change of diffArrays(base, text.split("\n"))) {
    if (change.added) added[at] = change.value;
    else for (const end = at + change.count; at < end; at++) if (change.removed) removed.add(at);
  }
  return { added, removed };
}

function linesOf({ oldStart, newStart, lines }: StructuredPatchHunk): DiffLine[] {
  let [old, now] = [oldStart, newStart];
  const numbered = lines.map((line): DiffLine => {
    const text = line.slice(1);
    if (line.startsWith("\\")) return { kind: "meta", text };
    if (line.startsWith("-")) return { kind: "removed", text, number: old++ };
    if (line.startsWith("+")) return { kind: "added", text, number: now++ };
    old++;
    return { kind: "same", text, number: now++ };
  });
  return newStart > 1 ? [{ kind: "meta", text: "⋯" }, ...numbered] : numbered;
}
