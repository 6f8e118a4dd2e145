import type * as z from "zod";
import { forbidden, messageOf, misuse, RelayError } from "../lib/errors.ts";
import { Runner } from "../relay/runner.ts";
import { report, usage } from "./accounts.ts";
import { activity, event, generation, timeline } from "./activity.ts";
import { runnerFor } from "./callers.ts";
import { changes, patch } from "./changes.ts";
import { CHAT_VERBS } from "./chat.ts";
import { diff, rewind } from "./checkpoints.ts";
import {
  alerts,
  attach,
  history,
  orient,
  pause,
  pauseAll,
  peek,
  requestHandoff,
  restart,
  resume,
  resumeAll,
  signIn,
  stop,
  watch,
} from "./control.ts";
import { conversation, file } from "./conversation.ts";
import { kill, list, prune, spawn } from "./fleet.ts";
import { acceptChanges, addCheck, addGoal, check, goal, newGoal, submitReview, wait } from "./goal.ts";
import { HANDS_VERBS } from "./hands.ts";
import { acceptIntent, intent, pin, pins, rejectIntent, unpin } from "./intent.ts";
import { cancelJob, job, jobs } from "./jobs.ts";
import { importFolder, kbChange, kbCheck, kbList, kbLog, kbSave, kbShow } from "./knowledge.ts";
import { land, useWorktree } from "./land.ts";
import { maskResult } from "./masking.ts";
import { inbox, send, upload } from "./messages.ts";
import { assertHere, elsewhere, move } from "./nodes.ts";
import { assignment, overview, unlanded } from "./overview.ts";
import { ask, askMany, asks, broadcast, describe, notify, peers, respond, route, trace } from "./peers.ts";
import { answer, approve, askOwner, deny, questions } from "./questions.ts";
import { askPredecessor, read, search } from "./recollection.ts";
import { cancelReminder, remind, reminders, restoreReminder, tasks } from "./reminders.ts";
import { reply } from "./reply.ts";
import { continueRoom, invite, irc, kick, mute, room, rooms, save, say, topic, unmute } from "./rooms.ts";
import { allow } from "./sandbox.ts";
import { secretsDelete, secretsGet, secretsList, secretsSet } from "./secrets.ts";
import { status } from "./status.ts";
import { undo } from "./undo.ts";
import type { Call, Caller, Context, Verb } from "./verb.ts";
import { unwatch, watches, watchPullRequest } from "./watches.ts";
import { why } from "./why.ts";
import { finish, handoff, sleep } from "./work.ts";

/** Every operation, by the name that it has over HTTP and MCP. */
export const VERBS = {
  status,
  watch,
  stop,
  restart,
  sign_in: signIn,
  activity,
  event,
  timeline,
  generation,
  upload,
  file,
  overview,
  unlanded,
  assignment,
  conversation,
  changes,
  patch,
  pause,
  resume,
  pause_all: pauseAll,
  resume_all: resumeAll,
  handoff: requestHandoff,
  attach,
  peek,
  orient,
  history,
  alerts,
  send,
  inbox,
  questions,
  approve,
  deny,
  answer,
  allow,
  ask_owner: askOwner,
  sleep,
  finish,
  reply,
  remind,
  reminders,
  cancel_reminder: cancelReminder,
  restore_reminder: restoreReminder,
  tasks,
  job,
  jobs,
  cancel_job: cancelJob,
  // What an editor saves back must not have a mask in place of a secret.
  intent: { ...intent, reveals: ["saved"] },
  goal,
  add_goal: addGoal,
  new_goal: newGoal,
  accept_changes: acceptChanges,
  check,
  add_check: addCheck,
  submit_review: submitReview,
  wait,
  accept_intent: acceptIntent,
  reject_intent: rejectIntent,
  pin,
  pins,
  unpin,
  search,
  read,
  ask_predecessor: askPredecessor,
  usage,
  report,
  diff,
  rewind,
  undo,
  land,
  use_worktree: useWorktree,
  kb_list: kbList,
  kb_show: kbShow,
  kb_save: { ...kbSave, reveals: ["current"] },
  kb_change: kbChange,
  kb_log: kbLog,
  kb_check: kbCheck,
  import: importFolder,
  secrets_get: secretsGet,
  secrets_set: secretsSet,
  secrets_list: secretsList,
  secrets_delete: secretsDelete,
  spawn,
  list,
  kill,
  prune,
  peers,
  describe,
  notify,
  ask,
  ask_many: askMany,
  broadcast,
  respond,
  asks,
  trace,
  route,
  watch_pr: watchPullRequest,
  unwatch,
  watches,
  why,
  rooms,
  room,
  say,
  topic,
  invite,
  kick,
  mute,
  unmute,
  continue: continueRoom,
  save,
  irc: { ...irc, reveals: ["password"] },
  move,
  ...CHAT_VERBS,
  download_attachment: { ...CHAT_VERBS.download_attachment, reveals: true },
  ...HANDS_VERBS,
};

export type VerbName = keyof typeof VERBS;
export type InputOf<Name extends VerbName> = z.input<(typeof VERBS)[Name]["input"]>;
export type ResultOf<Name extends VerbName> = Awaited<ReturnType<(typeof VERBS)[Name]["run"]>>;

/** The table as one role sees it: an owner asks for a handoff, and an agent makes one. */
export function verbsFor(role: Caller["role"]): Map<string, Verb> {
  // The request for a letter gives its path.
  const table = role === "agent" ? { ...VERBS, handoff: { ...handoff, reveals: true } } : VERBS;
  const verbs = Object.entries(table) as [string, Verb][];
  return new Map(verbs.filter(([, verb]) => verb.for === role || verb.for === "both"));
}

/** Whether a verb of the caller's role is open to this caller. */
export function isOpenTo(caller: Caller, { reviewer }: Verb): boolean {
  const reviews = caller.role === "agent" && !!caller.runner.services.assignment?.reviews;
  return reviews ? !!reviewer : reviewer !== "only";
}

export function agentTools(): [string, Verb][] {
  return [...verbsFor("agent")].filter(([, { tool }]) => tool);
}

/** The one way to a verb. It checks the caller and the input, and masks the secrets in what comes back. */
export async function callVerb(
  context: Context,
  caller: Caller,
  name: string,
  input: unknown,
  cancel: AbortSignal,
): Promise<unknown> {
  const verb = verbsFor(caller.role).get(name);
  if (!verb && !Object.hasOwn(VERBS, name)) {
    throw new RelayError(`There is no verb ${name}.`, `There are: ${Object.keys(VERBS).join(", ")}.`, "unknown");
  }
  if (!verb) {
    throw forbidden(`Only ${caller.role === "agent" ? "the owner" : "an agent"} may use ${name}.`);
  }
  if (!isOpenTo(caller, verb)) {
    const problem = verb.reviewer ? `Only a reviewer may use ${name}.` : `A reviewer may not use ${name}.`;
    throw forbidden(problem, verb.reviewer ? "" : "Look for yourself, and end with `submit_review`.");
  }
  if (verb.live && !context.daemon) throw new RelayError("The relay is not running.", "Run `relaygent start`.", "down");
  if (verb.writes && caller.role === "agent" && caller.runner.services.assignment?.readOnly) {
    throw forbidden(`This agent is read-only, so it may not use ${name}.`);
  }
  const parsed = verb.input.safeParse(input);
  if (!parsed.success) {
    const problems = parsed.error.issues.map(({ path, message }) =>
      path.length ? `${path.join(".")}: ${message}` : message,
    );
    throw misuse(`${problems.join("; ")}.`);
  }
  context.secrets.refresh();
  // Inherits from the context, whose settings may be replaced while a long call runs.
  const call = Object.assign(Object.create(context) as Context, { caller, cancel, verb });
  if (verb.reveals === true) return carryOut(call, verb, name, parsed.data);
  try {
    return maskResult(context.secrets, await carryOut(call, verb, name, parsed.data), verb.reveals);
  } catch (error) {
    const masked = context.secrets.mask(messageOf(error));
    if (masked !== messageOf(error)) Object.defineProperty(error, "message", { value: masked });
    throw error;
  }
}

function carryOut(call: Call<keyof Context>, verb: Verb, name: string, input: Record<string, unknown>): unknown {
  const remote = call.caller.role === "owner" && elsewhere(call, name, verb, input);
  if (remote) return remote;
  if (verb.starts) assertMayStart(call, runnerFor(call, input.agent as string | undefined));
  return verb.run(call, input);
}

function assertMayStart(call: Call, runner: Runner): void {
  const { name, rest } = runner.agent;
  if (runner.services.assignment?.waiting) throw new RelayError(`${name} has not started: ${rest?.reason}.`);
  assertHere(call, runner);
}
