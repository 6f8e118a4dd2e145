import { oneLine } from "../lib/text.ts";

export type Direction = "up" | "down";

export type Mark =
  | { kind: "check"; command: string }
  | { kind: "measure"; command: string; direction: Direction; target: number }
  | { kind: "protect"; patterns: string[] }
  /** For the reviewer. */
  | { kind: "sentence" }
  /** The owner's `hooks/verify`. */
  | { kind: "hidden" }
  | { kind: "unreadable"; problem: string };

/** A criterion that the agent added is its `own`, and never verifies a goal. */
export type Criterion = Mark & { text: string; own?: boolean };

const MAX_CRITERIA = 100;
/** A longer item is prose, and looking for marks in it would take too long. */
const MAX_ITEM_CHARS = 10_000;
const BULLET = /^\s*(?:[-*+•–—◦▪]|\d+[.)])\s+(?:\[[ xX]?\]\s*)?/;
const CODE = /(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)/g;
/** Stands for a code span while the text around it is read. */
const SPAN = "\u{f8f2}";
const MARK = new RegExp(`\\(\\s*(check|measure|protect)\\s*:\\s*(${SPAN}[^()]*)\\)`, "gi");
/** What was meant as a mark, however it is spelled or bracketed. */
const ATTEMPT = new RegExp(
  `[([]\\s*(check|measure|protect)s?\\s*[:=${SPAN}]|\\b(ch\\w*k\\w*|mea?s\\w+|prot\\w+|run|cmd|command|verify)\\s*:\\s*[${SPAN}\`'"“‘]`,
  "i",
);
const TARGET = new RegExp(
  `^${SPAN}\\s*,?\\s*(down|up)\\s+to\\s+(-?(?:\\d{1,3}(?:,\\d{3})+|\\d+)(?:\\.\\d+)?)(?:\\s*%| [a-z/]+)?\\s*$`,
  "i",
);
const FORMS = "Write (check: `COMMAND`), (measure: `COMMAND`, down to N) or up to N, or (protect: `PATTERN`).";

interface Item {
  line: number;
  text: string;
  inSection: boolean;
}

/** The criteria under each `Done when` heading. A mark that cannot be read, or stands elsewhere, is one that never passes. */
export function parseCriteria(intent: string): Criterion[] {
  const criteria = itemsOf(intent).flatMap(criteriaIn);
  if (criteria.length <= MAX_CRITERIA) return criteria;
  const problem = `The intent has ${criteria.length} criteria, and may have ${MAX_CRITERIA}. Join some.`;
  return [...criteria.slice(0, MAX_CRITERIA), { kind: "unreadable", text: "The remaining criteria", problem }];
}

/** Results belong to what was run, so a criterion keeps them when only its words or its target change. */
export function keyOf(criterion: Criterion): string {
  if ("command" in criterion) return `${criterion.kind} ${criterion.command}`;
  return `${criterion.kind} ${criterion.kind === "protect" ? criterion.patterns.join("\n") : criterion.text}`;
}

/** Differs whenever a criterion asks for something else. */
export function demandOf(criterion: Criterion): string {
  return criterion.kind === "measure"
    ? `${keyOf(criterion)} ${criterion.direction} ${criterion.target}`
    : keyOf(criterion);
}

export function checkOf(command: string, text = command): Criterion & { kind: "check" } {
  return { kind: "check", command, text };
}

/** The title and level of a heading in any of Markdown's forms, or of a bold or plain line that stands for one. */
export function headingOf(line: string, next = ""): { title: string; level: number } | undefined {
  const [, hashes, marked] = /^ {0,3}(#{1,6})(?!#)(.*)$/.exec(line) ?? [];
  const title = (marked ?? line)
    .slice(0, 200)
    .replace(/[*_#:]/g, "")
    .replace(/\s+/g, " ")
    .trim()
    .toLowerCase();
  if (hashes) return { title, level: hashes.length };
  const isUnderlined = !!title && !BULLET.test(line) && /^ {0,3}(={3,}|-{3,})\s*$/.test(next);
  const standsAlone = /^\*\*[^*]+\*\*:?\s*$/.test(line) || (!BULLET.test(line) && /^(done when|rules)$/.test(title));
  return isUnderlined || standsAlone ? { title, level: 2 } : undefined;
}

export function isDoneWhen(title: string): boolean {
  return /^\W*done[ -]when\W*$/.test(title);
}

function itemsOf(intent: string): Item[] {
  const uncommented = intent.replace(/^[ \t]*<!--.*?(-->|$(?!\n))/gms, (comment) => comment.replace(/[^\n]/g, ""));
  const lines = uncommented.split("\n");
  const items: Item[] = [];
  let level: number | undefined;
  let open: Item | undefined;
  let isFenced = false;
  for (const [index, line] of lines.entries()) {
    const isFence = /^\s*(`{3,}[^`]*|~{3,}.*)$/.test(line);
    if (isFence) isFenced = !isFenced;
    const heading = isFenced ? undefined : headingOf(line, lines[index + 1]);
    if (heading) {
      const isSubheading = level && heading.level > Math.max(2, level) && heading.title !== "rules";
      if (!isSubheading) level = isDoneWhen(heading.title) ? heading.level : undefined;
    }
    if (heading || isFence || /^[\s=*_-]*$/.test(line) || (isFenced && !level)) open = undefined;
    else if (open && !BULLET.test(line) && (/^\s/.test(line) || !open.text.endsWith(")"))) {
      open.text += ` ${line.trim()}`;
    } else items.push((open = { line: index + 1, text: line.replace(BULLET, "").trim(), inSection: !!level }));
  }
  return items;
}

function criteriaIn({ line, text: written, inSection }: Item): Criterion[] {
  const unreadable = (problem: string): Criterion[] => [
    { kind: "unreadable", text: oneLine(written, 200), problem: `Line ${line} of intent.md: ${problem}` },
  ];
  if (written.length > MAX_ITEM_CHARS) return inSection ? unreadable("the item is too long. Shorten it.") : [];
  const spans: { whole: string; code: string }[] = [];
  const outline = written.replaceAll(SPAN, "").replace(CODE, (whole, _, code: string) => {
    spans.push({ whole, code: code.trim() });
    return SPAN;
  });
  const found = [...outline.matchAll(MARK)];
  if (!inSection) {
    return found.length ? unreadable("this mark is not under a `## Done when` heading. Move it there.") : [];
  }
  if (ATTEMPT.test(outline.replace(MARK, ""))) return unreadable(`its mark cannot be read. ${FORMS}`);
  // Such a line only introduces those that follow.
  if (!found.length) return !written || written.endsWith(":") ? [] : [{ kind: "sentence", text: written }];
  const spansIn = (from: number, to: number): typeof spans =>
    spans.slice(outline.slice(0, from).split(SPAN).length - 1, outline.slice(0, to).split(SPAN).length - 1);
  const codes = found.map(({ index, 0: whole }) => spansIn(index, index + whole.length));
  const prose = spans.filter((span) => !codes.flat().includes(span));
  const text = oneLine(
    outline.replace(MARK, "").replaceAll(SPAN, () => prose.shift()?.whole ?? ""),
    1000,
  );
  return found.flatMap(([, kind = "", body = ""], index) => {
    const given = codes[index]?.map(({ code }) => code) ?? [];
    const mark = given.every(Boolean) ? markOf(kind.toLowerCase(), body, given) : undefined;
    return mark ? { ...mark, text: text || given.join(", ") } : unreadable(`its ${kind} cannot be read. ${FORMS}`);
  });
}

function markOf(kind: string, body: string, codes: string[]): Mark | undefined {
  const [command = ""] = codes;
  if (kind === "check") return body.trim() === SPAN ? { kind, command } : undefined;
  if (kind === "protect") {
    const isList = !body.replaceAll(SPAN, "").replace(/and|[\s,]/g, "");
    return isList ? { kind, patterns: codes } : undefined;
  }
  const [, direction, target] = TARGET.exec(body) ?? [];
  if (!direction || !target) return undefined;
  return {
    kind: "measure",
    command,
    direction: direction.toLowerCase() as Direction,
    target: Number(target.replaceAll(",", "")),
  };
}
