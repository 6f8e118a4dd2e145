import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Home } from "../home/layout.ts";

export const HEADINGS = ["Goal", "State", "Decisions", "Dead ends", "Open questions", "Next action"] as const;
const REQUIRED = ["Goal", "State", "Next action"] as const;
export const MAX_LETTER_CHARS = 40_000;

export type Heading = (typeof HEADINGS)[number];
export type Sections = Partial<Record<Heading, string>>;

/** `## 2. Current state:` and `Next actions (in order)` name a section as well as the plain heading does. */
const TITLE = new RegExp(
  `^[^\\p{L}]*(?:the |current |key )?(${HEADINGS.join("|")
    .replaceAll(" ", "[ -]")
    .replace(/s(?=\||$)/g, "")})s?[*_]*(?: ?[:(—–-](.*)| *[^\\p{L}]*)$`,
  "iu",
);

export function letterPath(home: Home, agent: string, generation: number): string {
  return join(home.kb, "letters", agent, `${generation}.md`);
}

export function workingStatePath(home: Home, agent: string): string {
  return join(home.kb, agent === "main" ? "" : `agents/${agent}`, "working-state.md");
}

/** A shell's `>` makes no folder, so those of the agent's letters and working state must be there before it writes. */
export function makeAgentFolders(home: Home, agent: string): void {
  // A home that was deleted must not come back as an empty one.
  if (!existsSync(home.kb)) return;
  for (const file of [letterPath(home, agent, 1), workingStatePath(home, agent)]) {
    mkdirSync(dirname(file), { recursive: true });
  }
}

/** The text under each known heading, up to the next known one. Headings inside code blocks are text. */
export function sectionsOf(letter: string): Sections {
  const sections: Sections = {};
  const lines = letter.split("\n");
  let open: Heading | undefined;
  let fence: string | undefined;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? "";
    const marker = /^ {0,3}(`{3,}(?!.*`)|~{3,})/.exec(line)?.[1];
    if (marker && (!fence || marker.startsWith(fence))) fence = fence ? undefined : marker;
    const underlined = /^(={3,}|-{3,})\s*$/.test(lines[at + 1] ?? "");
    const isHeading = !fence && (underlined || /^\s*(#|\*\*[^*]+\*\*:?\s*$)/.test(line));
    const [, name, rest = ""] = (isHeading && TITLE.exec(line.slice(0, 300).trim().replace(/\s+/g, " "))) || [];
    if (name) {
      open = HEADINGS.find((heading) => heading.toLowerCase().startsWith(name.toLowerCase().replace("-", " ")));
      if (underlined) at++;
    }
    if (open) sections[open] = `${sections[open] ?? ""}${name ? rest.replace(/^[\s*]+|[\s*)]+$/g, "") : line}\n`;
  }
  return Object.fromEntries(Object.entries(sections).map(([heading, text]) => [heading, text.trim()]));
}

/** What must be fixed, or undefined for a good letter. */
export function problemWith(letter: string): string | undefined {
  if (letter.length > MAX_LETTER_CHARS) {
    return `It has ${letter.length} characters, and may have ${MAX_LETTER_CHARS}. Move details into notes and link to them.`;
  }
  const sections = sectionsOf(letter);
  const missing = REQUIRED.filter((heading) => !sections[heading]).map((heading) => `"## ${heading}"`);
  return missing.length ? `It needs these headings, each with text under it: ${missing.join(", ")}.` : undefined;
}
