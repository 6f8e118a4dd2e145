import { join } from "node:path";
import type { Home } from "../home/layout.ts";
import { messageOf } from "../lib/errors.ts";
import { readText } from "../lib/files.ts";
import { workingStatePath } from "../memory/letters.ts";
import arriving from "./prompts/arriving.md?raw";
import converge from "./prompts/converge.md?raw";
import departing from "./prompts/departing.md?raw";
import notice from "./prompts/notice.md?raw";
import sandbox from "./prompts/sandbox.md?raw";
import system from "./prompts/system.md?raw";
import type { Services } from "./services.ts";

const BUILT_IN = { arriving, converge, departing, notice };

/** Starts everything that we say to a session. */
export const PREFIX = "[relaygent]";

type Needs = Pick<Services, "home" | "log">;
export type Placeholders = Record<string, string | number>;

/** The owner's replacement from `actions/handoff/`, read afresh, or else the built-in text. */
export function template({ home, log }: Needs, name: keyof typeof BUILT_IN, values: Placeholders): string {
  const file = join(home.actions, `${name}.md`);
  try {
    const text = readText(file);
    if (text?.trim()) return fill(text, values);
    if (text !== undefined) log.warn(`${file} is empty; using the built-in text`);
  } catch (error) {
    log.warn(`${file} cannot be read (${messageOf(error)}); using the built-in text`);
  }
  return fill(BUILT_IN[name], values);
}

export function systemPromptOf(home: Home, agent: string, confined = false): string {
  const text = confined ? system + sandbox : system;
  return fill(text, { kb: home.kb, working_state: workingStatePath(home, agent) });
}

/** One pass, so that a value is never read as a placeholder. Unknown ones stay as written. */
export function fill(text: string, values: Placeholders): string {
  const known = new Map(Object.entries(values));
  return text
    .trim()
    .replace(/\{\{ ?(\w+) ?\}\}/g, (written, name: string) => String(known.get(name.toLowerCase()) ?? written));
}
