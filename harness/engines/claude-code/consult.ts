import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { execa } from "execa";
import { writeAtomic } from "../../lib/files.ts";
import { oneLine } from "../../lib/text.ts";
import { formatDuration } from "../../lib/units.ts";
import type { Consultation, Consulted, Spend } from "../engine.ts";
import { parseJson } from "../lines.ts";
import { asSession, programOf } from "../program.ts";
import { CLAUDE } from "./description.ts";
import { SESSION_MARKERS } from "./launch.ts";
import { denyRules } from "./permissions.ts";
import { type Row, spendOf, usageOf } from "./rows.ts";
import { readState, type Settings, userSettings } from "./user-settings.ts";

/** A line of `stream-json`. */
interface Output extends Row {
  event?: Row & { usage?: object };
  result?: string;
  is_error?: boolean;
}

export async function consult(consultation: Consultation): Promise<Consulted> {
  const { config, cwd, conversation, model, question, timeoutMs } = consultation;
  const args = [
    ["--resume", conversation, "--fork-session", "-p", "--no-session-persistence"],
    // Streamed, so that what was spent is known even if no answer comes.
    ["--output-format", "stream-json", "--verbose", "--include-partial-messages"],
    ["--strict-mcp-config", "--permission-mode", "dontAsk", "--settings", settingsFile(consultation)],
    model ? ["--model", model] : [],
    ["--tools", "Read,Grep,Glob"],
  ].flat();
  const unset = Object.fromEntries(SESSION_MARKERS.map((name) => [name, undefined]));
  const options = { cwd, ...asSession(config, unset), input: question, timeout: timeoutMs, reject: false };
  const [program = "", ...words] = await consultation.confine([programOf(CLAUDE, config, cwd), ...args]);
  const { stdout, stderr, timedOut } = await execa(program, words, options);
  const output = stdout.split("\n").flatMap((line) => parseJson<Output>(line) ?? []);
  const spend = spendIn(output);
  const outcome = output.findLast(({ type }) => type === "result");
  if (outcome?.result !== undefined && !outcome.is_error) return { spend, answer: outcome.result };
  if (!timedOut) return { spend, failure: `could not be asked: ${oneLine(outcome?.result ?? stderr, 300)}` };
  // A request that was never answered has still read the whole conversation.
  const unanswered = spendOf(randomUUID(), model ?? "unknown", { cache_creation_input_tokens: consultation.tokens });
  return { spend: spend.length ? spend : [unanswered], failure: `gave no answer within ${formatDuration(timeoutMs)}.` };
}

/** The agent's own settings, and so its account. They may hold a key, which must not show in a list of processes. */
function settingsFile({ config, home, cwd, folder }: Consultation): string {
  const own = config.agent.settings as Settings;
  const variables = [process.env, config.spawn.env, ...userSettings(cwd).map((file) => file.settings?.env), own.env];
  const key = variables.findLast((env) => env?.ANTHROPIC_API_KEY !== undefined)?.ANTHROPIC_API_KEY;
  const isDeclined = key && !readState().customApiKeyResponses?.approved?.includes(key.trim().slice(-20));
  const settings = {
    ...own,
    disableAllHooks: true,
    permissions: { ...own.permissions, deny: [...(own.permissions?.deny ?? []), ...denyRules(home)] },
    // With `-p`, Claude Code takes any key that it finds, even one that the owner has declined.
    env: { ...own.env, ...(isDeclined && { ANTHROPIC_API_KEY: "" }) },
  };
  writeAtomic(join(folder, "settings.json"), JSON.stringify(settings));
  return join(folder, "settings.json");
}

/** A reply's usage opens its stream, and is completed at its end. */
function spendIn(output: Output[]): Spend[] {
  const replies = new Map<string | undefined, NonNullable<Row["message"]>>();
  let streaming: Row["message"];
  for (const line of output) {
    const { message, event } = line;
    if (event?.message) replies.set(event.message.id, (streaming = event.message));
    else if (event?.usage && streaming) streaming.usage = { ...streaming.usage, ...event.usage };
    else if (message && usageOf(line) && !replies.has(message.id)) replies.set(message.id, message);
  }
  return [...replies.values()].map(({ id, model, usage = {} }) => spendOf(String(id), String(model), usage));
}
