import { execa } from "execa";
import type { Config } from "../config/schema.ts";
import { findProgram, publicEnvironment } from "../lib/environment.ts";
import { messageOf, RelayError } from "../lib/errors.ts";
import { oneLine } from "../lib/text.ts";
import type { Description } from "./description.ts";
import type { Finding } from "./engine.ts";
import type { EngineName } from "./list.ts";

export function programOf(description: Description<EngineName>, config: Config, cwd: string): string {
  const { name, title, tested, upgrade } = description;
  const npm = upgrade ? description.package : `${description.package}@${tested}`;
  const command = config.spawn.commands[name];
  const program = findProgram(command, cwd);
  if (program) return program;
  throw new RelayError(
    `${title} was not found (looked for ${command}).`,
    `Install it with \`npm install -g ${npm}\`, or set spawn.commands.${name} to its path.`,
  );
}

/** The options that run an engine's program with the variables of a session, and none of our credentials. */
export function asSession(config: Config, more: NodeJS.ProcessEnv = {}): { env: NodeJS.ProcessEnv; extendEnv: false } {
  return { env: { ...publicEnvironment(), ...config.spawn.env, ...more }, extendEnv: false };
}

export function versionIn({ stdout, stderr }: { stdout: string; stderr: string }): string | undefined {
  return /\d+\.\d+\.\d+/.exec(stdout || stderr)?.[0];
}

export function isOlder(version: string, than: string): boolean {
  return version.localeCompare(than, "en", { numeric: true }) < 0;
}

export async function examineProgram(
  description: Description<EngineName>,
  config: Config,
  cwd: string,
): Promise<Finding> {
  const { title: name, oldest, tested, package: npm, upgrade = `npm install -g ${npm}@${tested}` } = description;
  const finding = (level: Finding["level"], text: string): Finding => ({ name, level, text });
  try {
    const program = programOf(description, config, cwd);
    const options = { ...asSession(config), reject: false, timeout: 20_000, stdin: "ignore" } as const;
    const { stdout, stderr, failed, timedOut, exitCode, signal } = await execa(program, ["--version"], options);
    // A busy machine is no reason to give up a fallback.
    if (timedOut) return finding("warn", `${program} did not say its version within 20 seconds.`);
    const found = versionIn({ stdout, stderr });
    const why = oneLine(stderr, 200) || (signal ?? `exit status ${exitCode}`);
    if (failed) return finding("fail", `${program} does not run (${why}). Install ${name} again.`);
    if (!found) return finding("warn", `${program} does not say its version.`);
    if (isOlder(found, oldest)) {
      return finding("fail", `${name} ${found} is too old; the relay needs ${oldest}. Run \`${upgrade}\`.`);
    }
    if (isOlder(found, tested)) {
      return finding("warn", `${found} is older than the tested ${tested}. Run \`${upgrade}\`.`);
    }
    if (Number.parseInt(found, 10) > Number.parseInt(tested, 10)) {
      return finding("warn", `${name} ${found} is a later major version than the tested ${tested}, and may not work.`);
    }
    return finding("ok", `${found} at ${program}`);
  } catch (error) {
    return finding("fail", messageOf(error));
  }
}
