const MENTION = /(?<![\p{L}\p{N}_./@`-])@([a-z][\w-]*(?:[@|][a-z][\w-]*)?)(?![\w/.-]*\/)/giu;
const CODE = /```.*?```|`[^`\n]*`/gs;

export type Address =
  | { mode: "open" | "everyone" | "jam" }
  | { mode: "direct"; agents: string[] }
  /** It was meant for someone, and it is not clear for whom. */
  | { mode: "unclear"; name: string; candidates: string[] };

/** Whom a line is for, among `names`. A `name:` at its start counts as `@name`, as IRC clients complete it. */
export function addressOf(text: string, names: string[]): Address {
  const prose = text.replace(CODE, " ").trim();
  const opening = /^([a-z][\w@|-]*)[:,](\s|$)/i.exec(prose)?.[1]?.toLowerCase().replace("|", "@").replace(/_+$/, "");
  const agents = new Set(names.filter((name) => name === opening));
  const mentions = [...prose.matchAll(MENTION)].map(({ 1: name = "", index }) => ({
    name: name.toLowerCase().replace("|", "@").replace(/-+$/, ""),
    index,
  }));
  for (const mode of ["jam", "everyone"] as const) if (mentions.some(({ name }) => name === mode)) return { mode };
  for (const { name, index } of mentions) {
    const candidates = names.includes(name) ? [name] : names.filter((each) => isNearMiss(name, each));
    if (candidates.length > 1 || (!candidates.length && index === 0)) return { mode: "unclear", name, candidates };
    for (const each of candidates) agents.add(each);
  }
  return agents.size ? { mode: "direct", agents: [...agents] } : { mode: "open" };
}

/** The start of the name, or the name with one letter wrong, missing, added or swapped. */
function isNearMiss(typed: string, name: string): boolean {
  if (typed.length < 3) return false;
  if (name.startsWith(typed)) return true;
  let at = 0;
  while (typed[at] === name[at]) at++;
  const agree = (skipTyped: number, skipName: number): boolean =>
    typed.slice(at + skipTyped) === name.slice(at + skipName);
  return (
    agree(1, 1) ||
    agree(0, 1) ||
    agree(1, 0) ||
    (typed[at] === name[at + 1] && typed[at + 1] === name[at] && agree(2, 2))
  );
}
