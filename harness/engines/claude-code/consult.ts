import { randomUUID } from "node:crypto";
import { execa } from "execa";
import { publicEnvironment } from "../../lib/environment.ts";
import { RelayError } from "../../lib/errors.ts";
import { oneLine } from "../../lib/text.ts";
import { formatDuration } from "../../lib/units.ts";
import type { Consultation, Spend } from "../engine.ts";
import { programOf } from "../program.ts";
import { denyRules } from "./permissions.ts";
import { spendOf } from "./prices.ts";
import { CLAUDE, SESSION_MARKERS } from "./program.ts";
import { parseRow, type Usage } from "./rows.ts";

export async function consult(consultation: Consultation): Promise<{ answer: string; spend: Spend[] }> {
  const { config, home, cwd, conversation, model, question, timeoutMs } = consultation;
  const settings = { disableAllHooks: true, permissions: { deny: denyRules(home) } };
  const args = [
    ["--resume", conversation, "--fork-session", "-p", "--no-session-persistence", "--output-format", "json"],
    ["--strict-mcp-config", "--permission-mode", "dontAsk", "--settings", JSON.stringify(settings)],
    model ? ["--model", model] : [],
    ["--tools", "Read,Grep,Glob"],
  ].flat();
  const unset = Object.fromEntries(SESSION_MARKERS.map((name) => [name, undefined]));
  const env = { ...publicEnvironment(), ...config.spawn.env, ...unset };
  const options = { cwd, env, extendEnv: false, input: question, timeout: timeoutMs, reject: false };
  const { stdout, stderr, timedOut } = await execa(programOf(CLAUDE, config, cwd), args, options);
  if (timedOut) throw new RelayError(`The earlier session gave no answer within ${formatDuration(timeoutMs)}.`);
  const outcome = parseRow(stdout) as { result?: string; is_error?: boolean; usage?: Usage } | undefined;
  if (outcome?.result === undefined || outcome.is_error) {
    throw new RelayError(`The earlier session could not be asked: ${oneLine(outcome?.result ?? stderr, 300)}`);
  }
  return { answer: outcome.result, spend: [spendOf(randomUUID(), model ?? "unknown", outcome.usage ?? {})] };
}
