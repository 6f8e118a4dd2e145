import { statSync } from "node:fs";
import { execaSync } from "execa";
import { publicEnvironment } from "../../lib/environment.ts";
import type { Launch } from "../engine.ts";
import { programOf } from "../program.ts";
import { CLAUDE } from "./description.ts";

/** Hook events that came after the oldest version that we support, each with the first version known to have it. */
const LATER_EVENTS: Record<string, string> = { PostModelSwitch: "2.1.251", Interrupt: "2.1.358" };

let asked: { file: string; version: string } | undefined;

/** An event that the installed version does not know would stop it at a dialog. So would a guess, if it does not say. */
export function knownEvents(launch: Launch, events: string[]): string[] {
  const version = installedVersion(launch) ?? CLAUDE.oldest;
  return events.filter((event) => version.localeCompare(LATER_EVENTS[event] ?? "0", "en", { numeric: true }) >= 0);
}

/** Claude Code updates itself under a running daemon, so it is asked again whenever its file has changed. */
function installedVersion({ config, cwd }: Launch): string | undefined {
  const program = programOf(CLAUDE, config, cwd);
  const { ino, ctimeMs } = statSync(program);
  const file = `${program} ${ino} ${ctimeMs}`;
  if (asked?.file === file) return asked.version;
  const env = { ...publicEnvironment(), ...config.spawn.env };
  const limits = { timeout: 3000, killSignal: "SIGKILL", reject: false } as const;
  const { stdout } = execaSync(program, ["--version"], { env, extendEnv: false, stdin: "ignore", ...limits });
  const version = /\d+\.\d+\.\d+/.exec(stdout)?.[0];
  asked = version ? { file, version } : undefined;
  return version;
}
