import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runCommand } from "../lib/command.ts";
import { isExecutable } from "../lib/environment.ts";
import { tail } from "../lib/text.ts";
import type { Services } from "./services.ts";

export const OWNER_HOOKS = ["pre-handoff", "post-handoff", "post-tool-use", "on-kill", "on-alert"] as const;
const TIME_LIMIT_MS = 15_000;

type HookName = (typeof OWNER_HOOKS)[number];
type Surroundings = Pick<Services, "home" | "cwd" | "log"> & { secrets: Pick<Services["secrets"], "stringify"> };

export function hasOwnerHook({ home }: Surroundings, name: HookName): boolean {
  return existsSync(join(home.hooks, name));
}

/**
 * Runs the owner's executable, if there is one, with the event as JSON and its plain fields as variables.
 * Returns its output if it refused. A hook that breaks gives no verdict, so it can never trap a session.
 */
export async function runOwnerHook(
  services: Surroundings,
  name: HookName,
  fields: Record<string, unknown>,
): Promise<string | undefined> {
  if (!hasOwnerHook(services, name)) return undefined;
  const { home, log, secrets } = services;
  const file = join(home.hooks, name);
  if (!isExecutable(file)) {
    log.warn(`hook ${name}: skipped, because ${file} is not executable`);
    return undefined;
  }
  const cwd = existsSync(services.cwd) ? services.cwd : "";
  const input = secrets.stringify({ event: name, home: home.root, cwd, ...fields });
  const plain = Object.entries(JSON.parse(input) as object).filter(([, value]) => typeof value !== "object");
  const env = Object.fromEntries(
    plain.map(([key, value]) => [
      `RELAYGENT_${key.toUpperCase()}`,
      String(value).replaceAll("\0", "").slice(0, 10_000),
    ]),
  );
  const argv = typeof fields.letter === "string" ? [file, fields.letter] : [file];
  const start = Date.now();
  const { exitCode, timedOut, output } = await runCommand(argv, {
    cwd: cwd || tmpdir(),
    env,
    input,
    timeoutMs: TIME_LIMIT_MS,
  });
  const broken = exitCode === undefined || exitCode === 126 || exitCode === 127;
  const outcome = exitCode === 0 ? "pass" : name !== "pre-handoff" ? "failed" : broken ? "fail-open" : "refused";
  const line = `hook ${name}: ${outcome}, ${timedOut ? "timed out" : `exit ${exitCode ?? "none"}`}, ${Date.now() - start} ms`;
  if (exitCode !== 0) log.warn(`${line}: ${tail(output, 300)}`);
  else if (name !== "post-tool-use") log.info(line);
  return outcome === "refused" ? tail(output, 1500) : undefined;
}
