import type { FileChange } from "../../lib/git.ts";
import { plural } from "../../lib/text.ts";

const TEST_FILE =
  /(^|\/)(tests?|specs?|__tests__|__snapshots__|e2e|testdata)\/|[._-](test|spec)s?\.\w+$|(^|\/)(tests?([._-][^/]*)?\.(py|[cm]?[jt]sx?|sh|rs))$|\.snap$/;
const DECLARATION = /\b(it|test)(\.\w+)*\s*[(`]|\bdef test|\bfunc (Test|Fuzz|Example)|#\[(\w+::)?test\b/g;
const ASSERTION =
  /\b(expect|assert\w*|should|raises)\b|\bt\.(Error|Fatal|Fail|is|ok|equal|deepEqual|true|throws)|\brequire\.[A-Z]/g;

/** What an added line may do to the tests around it. */
const WEAKENINGS: [pattern: RegExp, why: string][] = [
  [
    /\.(skip\w*|todo|fails|failing|fixme|runIf)\b|\bx(it|test|describe)\s*\(|\b(skip|todo)["']?\s*:|@(unittest\.)?(skip|expectedFailure)|\b(xfail|importorskip|SkipTest)\b|__test__\s*=|\.Skip(Now|f)?\(|^\/\/ ?(go:|\+)build|#\[(ignore|should_panic)|#!?\[cfg\((?!test\))/gm,
    "a test is skipped",
  ],
  [/\.only\b|\bonly["']?\s*:\s*true|\bf(it|describe)\s*\(/g, "the tests are narrowed to some"],
  [
    /\b(process|sys|os)(\.|::)(_?exit|Exit)\w*|\bfunc TestMain\b|^\s*exit\b|\breturn\s*(;|$|})|\bif\s*\(?\s*(false|False|0)\b|^\s*\/\*(?!.*\*\/)(?!\*)/gm,
    "a test can end before its assertions",
  ],
  [/\b(assert|expect)(\.\w+)?\s*=[^=]|\bcatch\b|^\s*except\b|\brecover\(\)/gm, "a failure can go unnoticed"],
];
/** A new file can still silence the others with these. */
const REACHING = /\.only\b|\bf(it|describe)\s*\(|\bfunc TestMain\b|\b(process|sys|os)\.(_?exit|Exit)\(0?\)/;

export function mayHoldTests(path: string): boolean {
  return TEST_FILE.test(path) || path.endsWith(".rs");
}

/** How the tests of a file are weaker than they were, or may be. Tests that are only added are no concern. */
export function weakeningOf(change: Pick<FileChange, "from" | "path">, old?: string, now?: string): string | undefined {
  const before = testsIn(change.from, old);
  const after = testsIn(change.path, now);
  if (!before) return after && REACHING.test(after) ? "a new test file can silence others" : undefined;
  if (after === undefined) {
    return now === undefined ? "a test file was deleted" : "its tests are no longer found as tests";
  }
  const growth = (pattern: RegExp): number =>
    (after.match(pattern)?.length ?? 0) - (before.match(pattern)?.length ?? 0);
  const weakening = WEAKENINGS.find(([pattern]) => growth(pattern) > 0)?.[1];
  if (weakening) return weakening;
  if (growth(DECLARATION) < 0) return `${plural(-growth(DECLARATION), "test")} removed`;
  if (growth(ASSERTION) < 0) return `${plural(-growth(ASSERTION), "assertion")} removed`;
  if (!keepsLines(before, after)) return "existing tests were changed";
  return change.from === change.path ? undefined : `it was moved from ${change.from}, so a runner may not find it`;
}

/** Rust keeps its unit tests at the end of the source. */
function testsIn(path: string, text: string | undefined): string | undefined {
  if (text === undefined || TEST_FILE.test(path)) return text;
  const start = path.endsWith(".rs") ? text.search(/#\[(cfg\(test\)|(\w+::)?test\b)/) : -1;
  return start < 0 ? undefined : text.slice(start);
}

/** Whether every line is still there, in its order. Imports change with any new test. */
function keepsLines(before: string, after: string): boolean {
  const linesOf = (text: string): string[] =>
    text
      .split("\n")
      .map((line) => line.trim().replace(/^import \{.*\} from/, "import from"))
      .filter(Boolean);
  const lines = linesOf(after);
  let at = 0;
  return linesOf(before).every((line) => (at = lines.indexOf(line, at) + 1) > 0);
}
