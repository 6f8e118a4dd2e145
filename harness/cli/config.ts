import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { stringify } from "yaml";
import { getSetting, setSetting } from "../config/edit.ts";
import { SCHEMA_LINE, writeSchema } from "../config/json-schema.ts";
import { loadConfig } from "../config/load.ts";
import { claimHome, type Home, namedHome } from "../home/layout.ts";
import { RelayError } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { requireOwner } from "./client.ts";
import type { Kit } from "./kit.ts";
import { projectHome } from "./locate.ts";

const STARTER = `${SCHEMA_LINE}# \`relaygent config get\` lists every setting with its value.\n`;
const NEED_RESTART = /^(daemon\.(host|port)|agent\.cwd)$/;
const NEED_SESSION = /^(agent\.(?!approval_timeout)|spawn\.|relay\.hook)/;

export async function get(kit: Kit, key: string | undefined): Promise<void> {
  requireOwner("config");
  const config = loadConfig(projectHome(kit.options.project).home.config);
  const value = key ? (getSetting(config, key) ?? null) : config;
  await kit.print(value, () => (typeof value === "string" ? value : value === null ? "" : stringify(value).trimEnd()));
}

export async function set(kit: Kit, key: string, text: string): Promise<void> {
  const home = writableHome(kit, (file) => setSetting(file, key, text));
  const when = NEED_RESTART.test(key)
    ? " It applies after `relaygent restart`."
    : NEED_SESSION.test(key)
      ? " It applies from the next session."
      : "";
  const value = getSetting(loadConfig(home.config), key) ?? null;
  await kit.print(
    { key, value, file: home.config },
    () => `${text ? "Set" : "Removed"} ${key} in ${home.config}.${existsSync(home.database) ? when : ""}`,
  );
}

export async function edit(kit: Kit): Promise<void> {
  const editor = process.env.VISUAL || process.env.EDITOR || (process.stdin.isTTY && "vi");
  const home = writableHome(kit, () => undefined);
  if (!editor) {
    throw new RelayError(
      "There is no terminal and no $EDITOR.",
      `Edit ${home.config} yourself, or use \`relaygent config set\`.`,
    );
  }
  // The variable may hold arguments, as it may for git.
  const { status } = spawnSync("/bin/sh", ["-c", `${editor} "$1"`, "sh", home.config], { stdio: "inherit" });
  if (status !== 0) throw new RelayError(`${editor} failed.`, "Set $EDITOR to your editor.");
  loadConfig(home.config);
  await kit.print({ file: home.config }, () => `${home.config} is valid.`);
}

/** Sets, in order, those of a section's settings that have a value. */
export function saveSettings(kit: Kit, section: string, settings: Record<string, string | undefined>): Home {
  return writableHome(kit, (file) => {
    for (const [key, value] of Object.entries(settings)) if (value) setSetting(file, `${section}.${key}`, value);
  });
}

/** Settings are always those of the project at hand, also before its first start. */
export function writableHome(kit: Kit, write: (file: string) => unknown): Home {
  requireOwner("config");
  const { home, project } = projectHome(kit.options.project);
  const isNew = !existsSync(home.config);
  write(home.config);
  if (isNew) writeAtomic(home.config, STARTER + (readText(home.config) ?? ""), { flush: true });
  writeSchema(home);
  if (!namedHome()) claimHome(home, project);
  return home;
}
