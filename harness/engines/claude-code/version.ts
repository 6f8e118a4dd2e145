import { statSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { readText, writeAtomic } from "../../lib/files.ts";
import type { Launch } from "../engine.ts";
import { asSession, isOlder, programOf, versionIn } from "../program.ts";
import { CLAUDE } from "./description.ts";

/** Hook events and fields that came after the oldest version that we support, each with the first known to have it. */
const LATER: Record<string, string> = { PostModelSwitch: "2.1.251", onFailure: "2.1.295", Interrupt: "2.1.358" };

/** An event that the installed version does not know would stop it at a dialog. So would a guess, if it does not say. */
export function knownTo(launch: Launch): (name: string) => boolean {
  const version = installedVersion(launch) ?? CLAUDE.oldest;
  return (name) => !isOlder(version, LATER[name] ?? "0");
}

/** Claude Code updates itself under a running daemon, so it is asked again whenever its file has changed. */
function installedVersion({ config, cwd, home }: Launch): string | undefined {
  const program = programOf(CLAUDE, config, cwd);
  const { ino, ctimeMs } = statSync(program);
  const [cache, stamp] = [join(home.run, "claude-version"), `${program} ${ino} ${ctimeMs}\n`];
  const cached = readText(cache);
  if (cached?.startsWith(stamp)) return cached.slice(stamp.length);
  const limits = { timeout: 3000, killSignal: "SIGKILL", reject: false } as const;
  const version = versionIn(execaSync(program, ["--version"], { ...asSession(config), stdin: "ignore", ...limits }));
  if (version) writeAtomic(cache, stamp + version);
  return version;
}
