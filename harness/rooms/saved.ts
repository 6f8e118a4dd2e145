import type { Line } from "./transcript.ts";

const HEADING = /^#+ +(\d{4}-\d\d-\d\dT[\d:.]+Z) +(\S+)(?: +\((owner|notice)\))?\s*$/;

type SavedLine = Omit<Line, "id" | "room">;

/** The note's path in the knowledge base. A room's name may hold any character, and a file's may not. */
export function savedPath(key: string): string {
  return `rooms/${key.replace(/^\.|[^\p{L}\p{N}._-]/gu, (character) => [...Buffer.from(character)].map((byte) => `%${byte.toString(16)}`).join(""))}.md`;
}

/** Each line of text is quoted, so that none can pass for a heading. */
export function formatSaved(name: string, topic: string, lines: Iterable<SavedLine>): string {
  const parts = [`---\ntags: [room]\n---\n# #${name}\n${topic && `\nTopic: ${topic}\n`}`];
  for (const { at, author, kind, text } of lines) {
    const quoted = text.split(/\r\n?|\n/).map((line) => `> ${line}`);
    parts.push(
      `## ${new Date(at).toISOString()} ${author}${kind === "agent" ? "" : ` (${kind})`}\n\n${quoted.join("\n")}\n`,
    );
  }
  return parts.join("\n");
}

export function parseSaved(note: string): { topic: string; lines: SavedLine[] } {
  const found: (Omit<SavedLine, "text"> & { rows: string[] })[] = [];
  let topic = "";
  for (const row of note.split("\n")) {
    const [, time = "", author, kind = "agent"] = HEADING.exec(row) ?? [];
    if (author && Date.parse(time) >= 0) {
      found.push({ at: Date.parse(time), author, kind: kind as Line["kind"], rows: [] });
    } else if (!found.length) topic = /^Topic: (.*)/is.exec(row)?.[1] ?? topic;
    else if (row.trim()) found.at(-1)?.rows.push(row.replace(/^> ?/, ""));
  }
  return { topic, lines: found.map(({ rows, ...line }) => ({ ...line, text: rows.join("\n") })) };
}
