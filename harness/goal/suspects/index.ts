import { parseJson } from "../../engines/lines.ts";
import { Trees } from "../../work/trees.ts";
import type { Suspect } from "../records.ts";
import { definitionsOf, mayDefineChecks, redefinitionOf } from "./definitions.ts";
import { mayHoldTests, weakeningOf } from "./tests.ts";

export const DELETED = "deleted";
/** An agent CLI runs what these name, so through them the builder could answer in its reviewer's place. */
export const ENGINE_SETTINGS = [
  ".claude/settings.json",
  ".claude/settings.local.json",
  ".mcp.json",
  ".codex/config.toml",
  ".codex/hooks.json",
  "opencode.json",
  ".opencode/plugin",
  ".opencode/plugins",
  ".pi/extensions",
  ".pi/settings.json",
];

/** The changes since `base` that could make the commands pass without the work being done. */
export async function findSuspects(trees: Trees, base: string, tree: string, commands: string[]): Promise<Suspect[]> {
  if (base === tree) return [];
  const definitions = await definitionsOf(commands, async (path) =>
    path.startsWith("..")
      ? []
      : (await trees.read([`${base}:${path}`, `${tree}:${path}`])).filter((text) => text !== undefined),
  );
  const isSettings = (path: string): boolean => ENGINE_SETTINGS.some((each) => `${path}/`.startsWith(`${each}/`));
  const matters = (path: string): boolean =>
    isSettings(path) || mayHoldTests(path) || mayDefineChecks(path, definitions);
  const changes = (await trees.changes(base, tree)).filter(({ from, path }) => matters(from) || matters(path));
  const ids = changes.flatMap(({ before, after }) => [before, after].filter((id) => id !== undefined));
  const read = await trees.read(ids);
  // Of a file that is too large to read, only its id tells that it is another.
  const texts = new Map<string | undefined, string>(ids.map((id, index) => [id, read[index] ?? id]));
  return changes.flatMap((change) => {
    const [before, after] = [texts.get(change.before), texts.get(change.after)];
    const { from, path } = change;
    const version = change.after ?? DELETED;
    if (isSettings(path)) {
      const why = "it sets what an agent's session runs, a reviewer's too, so only the owner can accept it";
      return withoutPermissions(before) === withoutPermissions(after) ? [] : { path, why, version, ownerOnly: true };
    }
    const defining = [path, from].find((name) => mayDefineChecks(name, definitions));
    const sides = from === path ? [before, after] : defining === path ? [undefined, after] : [before, undefined];
    const why = (defining && redefinitionOf(defining, definitions, ...sides)) || weakeningOf(change, before, after);
    return why ? { path, why, version } : [];
  });
}

/** Claude Code itself adds a rule when a person allows a tool for good. */
function withoutPermissions(text = "{}"): string {
  const settings = parseJson<object>(text);
  return settings ? JSON.stringify({ ...settings, permissions: undefined }) : text;
}
