import { misuse } from "../lib/errors.ts";

export type Modifier = "ctrl" | "alt" | "shift" | "super";

/** `key` is one character, or a name as X spells it. */
export interface Chord {
  modifiers: Modifier[];
  key: string;
}

const MODIFIERS: Record<Modifier, string[]> = {
  ctrl: ["ctrl", "control"],
  alt: ["alt", "option", "opt"],
  shift: ["shift"],
  super: ["super", "cmd", "command", "meta", "win"],
};

/** Each name, with what else people call the key. */
const NAMED: Record<string, string[]> = {
  Return: ["enter"],
  Tab: [],
  space: [],
  Escape: ["esc"],
  BackSpace: [],
  Delete: ["del"],
  Insert: ["ins"],
  Home: [],
  End: [],
  Page_Up: ["pgup", "prior"],
  Page_Down: ["pgdn", "next"],
  Left: ["arrowleft"],
  Right: ["arrowright"],
  Up: ["arrowup"],
  Down: ["arrowdown"],
  Menu: [],
  "+": ["plus"],
  "-": ["minus"],
};

/** Reads `ctrl+a Delete`: chords apart by spaces. Only known keys pass, since xdotool takes other words for commands. */
export function parseKeys(text: string): Chord[] {
  const chords = text.trim().replace(new RegExp(`\\b(${Object.values(MODIFIERS).flat().join("|")}) \\+ `, "gi"), "$1+");
  return chords.split(/\s+/).map((chord) => {
    const parts = chord.split(/\+(?=.)/u);
    const last = parts.pop() ?? "";
    const modifiers = parts.map(modifierOf);
    // People write Ctrl+S and mean no Shift.
    return { modifiers, key: keyOf(modifiers.length && /^[A-Z]$/.test(last) ? last.toLowerCase() : last) };
  });
}

export function modifierOf(word: string): Modifier {
  const found = Object.entries(MODIFIERS).find(([, names]) => names.includes(word.toLowerCase()));
  if (found) return found[0] as Modifier;
  throw misuse(`${word} is no modifier.`, "There are ctrl, alt, shift and super (cmd).");
}

function keyOf(word: string): string {
  if (/^[!-~]$/.test(word)) return word;
  if (/^f([1-9]|1[0-2])$/i.test(word)) return word.toUpperCase();
  const fold = (name: string): string => name.toLowerCase().replaceAll("_", "");
  const found = Object.entries(NAMED).find(([name, others]) => [fold(name), ...others].includes(fold(word)));
  if (found) return found[0];
  const remedy = `Use one ASCII character, F1 to F12, or ${Object.keys(NAMED).join(", ")}.`;
  throw misuse(`There is no key ${word}.`, remedy);
}
