import { oneLine, paragraphs, plural } from "../../lib/text.ts";
import { formatTime } from "../../lib/units.ts";
import type { ResultOf } from "../../verbs/index.ts";
import { indent, paint, table } from "../output.ts";

export function hitsView(hits: ResultOf<"search">["hits"]): string {
  const blocks = hits.map(
    ({ ref, kind, generation, at, snippet }) =>
      `${paint("bold", `[${ref}]`)} ${paint("dim", `${kind}${generation ? `, generation ${generation}` : ""}, ${formatTime(at)}`)}\n${indent(snippet)}`,
  );
  return hits.length
    ? paragraphs(blocks.join("\n"), paint("dim", "`relaygent read REF` shows a hit with what surrounds it."))
    : "Nothing was found.";
}

export function kbListView(notes: ResultOf<"kb_list">): string {
  const rows = notes.map(({ path, modifiedAt, title, tags, skipped }) => [
    path,
    formatTime(modifiedAt),
    skipped
      ? paint("dim", `skipped, because ${skipped}`)
      : [oneLine(title ?? "", 60), ...tags.map((tag) => paint("blue", `#${tag}`))].join(" "),
  ]);
  return table(rows) || "There are no such notes.";
}

export function noteView({ text, backlinks }: ResultOf<"kb_show">): string {
  return paragraphs(text.trimEnd(), backlinks.length > 0 && paint("dim", `Linked from: ${backlinks.join(", ")}`));
}

export function kbLogView(commits: ResultOf<"kb_log">): string {
  return (
    table(commits.map(({ hash, date, message }) => [hash.slice(0, 8), formatTime(Date.parse(date)), message])) ||
    "There is no history yet."
  );
}

export function checkView({ broken, orphans, remarks }: ResultOf<"kb_check">): string {
  return [
    ...broken.map(
      ({ path, line, link, problem }) => `${path}:${line}: ${paint("red", `broken link ${link}`)}: ${problem}`,
    ),
    ...orphans.map((path) => `${path}: ${paint("yellow", "orphan")}: no note links to it`),
    ...remarks.map(({ path, remark }) => `${path}: ${remark}`),
    `${plural(broken.length, "broken link")}, ${plural(orphans.length, "orphan")}.`,
  ].join("\n");
}

export function importView({ copied, unchanged, renamed, skipped }: ResultOf<"import">, kb: string): string {
  return [
    ...renamed.map(({ from, to }) => `${from} differs from ours, and was kept as ${to}`),
    ...skipped.map(({ path, reason }) => `${path} was skipped: ${reason}`),
    `Copied ${plural(copied, "file")} into ${kb}${unchanged ? `; ${unchanged} were already there` : ""}.`,
  ].join("\n");
}
