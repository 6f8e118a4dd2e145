import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { findProgram } from "../../lib/environment.ts";
import { misuse, RelayError } from "../../lib/errors.ts";
import { pathsIn, readText } from "../../lib/files.ts";
import { tail } from "../../lib/text.ts";

interface App {
  name: string;
  argv: string[];
}

/** The apps that a Linux menu would show. */
export function installedApps(env: NodeJS.ProcessEnv): App[] {
  const folders = [
    env.XDG_DATA_HOME || join(homedir(), ".local/share"),
    ...(env.XDG_DATA_DIRS || "/usr/local/share:/usr/share").split(":"),
  ].map((folder) => join(folder, "applications"));
  return folders
    .flatMap((folder) => pathsIn(folder))
    .flatMap((file) => (file.endsWith(".desktop") ? (parseEntry(readText(file) ?? "") ?? []) : []));
}

export function parseEntry(text: string): App | undefined {
  const entry = text.split(/^(?=\[)/m).find((group) => group.startsWith("[Desktop Entry]")) ?? "";
  const field = (key: string): string => new RegExp(`^${key} *=(.*)`, "m").exec(entry)?.[1]?.trim() ?? "";
  const words = [...field("Exec").matchAll(/"([^"]*)"|\S+/g)].map(([word, quoted]) => quoted ?? word);
  const argv = words.filter((word) => !/^%\w$/.test(word));
  const hidden = ["NoDisplay", "Hidden", "Terminal"].some((key) => field(key) === "true");
  return field("Name") && argv.length && !hidden ? { name: field("Name"), argv } : undefined;
}

/** Starts a program, or an app by its name in the menu, in a session of its own so that it outlives the daemon. */
export async function launch(
  [app = "", ...args]: string[],
  { cwd, env, logs }: { cwd: string; env: NodeJS.ProcessEnv; logs: string },
): Promise<{ failure: Promise<never>; log: string }> {
  const [name = "", ...given] = findProgram(app, cwd)
    ? [app]
    : (installedApps(env).find((each) => each.name.toLowerCase() === app.toLowerCase())?.argv ?? []);
  const program = name && findProgram(name, cwd);
  if (!program) throw misuse(`There is no app or program ${app}.`, "desktop_windows lists the apps.");
  mkdirSync(logs, { recursive: true, mode: 0o700 });
  const log = join(logs, `${basename(program)}.log`);
  const output = openSync(log, "w", 0o600);
  const child = spawn(program, [...given, ...args], { cwd, env, detached: true, stdio: ["ignore", output, output] });
  closeSync(output);
  child.unref();
  await once(child, "spawn");
  const failure = new Promise<never>((_, reject) => {
    child.once("exit", (status, signal) => {
      const ending = `${app} ended with ${signal ?? `status ${status}`}.`;
      if (status !== 0) reject(new RelayError(ending, tail(readText(log) ?? "", 600)));
    });
  });
  // Nobody listens any more when an app fails later on.
  failure.catch(() => undefined);
  return { failure, log };
}
