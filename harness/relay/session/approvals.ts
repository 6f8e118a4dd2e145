import { createHash } from "node:crypto";
import { once } from "node:events";
import { resolve } from "node:path";
import type { Call, Reply, Signal } from "../../engines/engine.ts";
import { approverOf } from "../../engines/planning.ts";
import { proposedChange } from "../../inbox/proposed-change.ts";
import type { Question } from "../../inbox/questions.ts";
import { resolved } from "../../lib/files.ts";
import { clip } from "../../lib/text.ts";
import { parseDuration } from "../../lib/units.ts";
import { within } from "../../lib/waiting.ts";
import { mayRead } from "../../sandbox/limits.ts";
import { standingOf } from "../confinement/standing.ts";
import type { Services } from "../services.ts";
import type { LiveSession } from "./live.ts";

type Uses = Pick<Services, "questions" | "home" | "config" | "tmux">;

const MAX_SHOWN_CHARS = 20_000;

export function sentToOwner(questions: Question[]): string {
  const ids = questions.map(({ id }) => id).join(", ");
  return `Question ${ids} went to the owner, and the answer will come as a message. Work on something else, or call \`sleep\`.`;
}

/** The engine's own question tool shows its dialog only if someone is there; otherwise the agent goes on. */
export async function onQuestion(
  services: Uses,
  live: LiveSession,
  signal: Extract<Signal, { kind: "question" }>,
): Promise<Reply> {
  if (signal.dialogPossible && (await isAttended(services, live))) return {};
  const asked = signal.questions.map((choice) =>
    services.questions.ask({ agent: live.agent, kind: "question", ...choice }),
  );
  return { refuse: sentToOwner(asked) };
}

/** Whether plan mode asks about a call that needs nobody's approval. */
export async function isWaived(
  services: Uses,
  live: LiveSession,
  signal: Extract<Signal, { kind: "permission" }>,
): Promise<boolean> {
  const approver = signal.planning ? approverOf(signal.call, live.folder, services.home.kb) : "owner";
  return approver === "nobody" || (approver === "terminal" && !(await isAttended(services, live)));
}

/** Waits for the owner while the same dialog is open in the terminal. After a restart, the hook asks again. */
export async function onPermission(
  services: Uses & Pick<Services, "cwd">,
  live: LiveSession,
  signal: Extract<Signal, { kind: "permission" }>,
): Promise<Reply> {
  const { questions, config } = services;
  const kind = signal.questions ? "question" : "approval";
  const waiting = { agent: live.agent, session: live.id, call: digestOf(signal.call, signal.subagent) };
  const deadline = Date.now() + parseDuration(config.agent.approval_timeout);
  const [cwd, limits] = [live.cwd ?? services.cwd, standingOf(live)?.limits];
  // An agent can read its own questions, so the diff must not hold a file that its sandbox hides.
  const isHidden = !!limits && !mayRead(limits, resolved(resolve(cwd, signal.call.file ?? "")));
  const choices = signal.questions ?? [
    { text: describe(signal.call), details: isHidden ? {} : proposedChange(signal.call, cwd) },
  ];
  let asked = choices.map((choice) => questions.ask({ ...waiting, kind, ...choice, deadline }));
  for (let open = asked[0]; open; open = asked.find(({ outcome }) => !outcome)) {
    const left = (open.deadline ?? 0) - Date.now();
    if (left <= 0) return expire(services, asked);
    const waited = new AbortController();
    await within(Math.min(left, 60_000), once(questions, "change", waited)).finally(() => waited.abort());
    asked = asked.map(({ id }) => questions.find(id));
  }
  const denial = asked.find(({ outcome }) => outcome === "denied");
  if (denial) return { refuse: `The owner denied this. ${denial.answer ?? ""}`.trim() };
  const granted = asked.every(({ outcome }) => outcome === "approved" || outcome === "answered");
  return granted ? { allow: { answers: asked.map(({ answer }) => answer ?? "") } } : {};
}

/** Closes questions by what happened, since a hook is not told when the person at the terminal answers. */
export function settleDialogs(
  { questions }: Uses,
  live: LiveSession,
  ran?: { calls: Call[]; subagent?: string },
): void {
  for (const { id, session, call } of questions.open(live.agent)) {
    if (session !== live.id || (ran && !ran.calls.some((each) => digestOf(each, ran.subagent) === call))) continue;
    questions.close(id, live.closing ? "withdrawn" : "settled at the terminal");
  }
}

async function isAttended({ tmux }: Uses, { pane }: LiveSession): Promise<boolean> {
  return !!pane && !!(await tmux.screen(pane.id))?.inUse;
}

function expire({ questions, config }: Uses, asked: Question[]): Reply {
  const open = asked.filter(({ outcome }) => !outcome);
  if (open[0]?.kind === "question") {
    for (const { id } of open) questions.detach(id);
    const answers = asked.filter(({ answer }) => answer).map(({ text, answer }) => `${text} ${answer}`);
    return { refuse: [...answers, sentToOwner(open)].join("\n") };
  }
  for (const { id } of open) questions.close(id, "expired");
  const advice = "Do not try it another way. Work on something else; if it is needed, say why with `ask_owner`.";
  return { refuse: `The owner did not approve this within ${config.agent.approval_timeout}. ${advice}` };
}

function digestOf({ tool, input }: Call, subagent = ""): string {
  // A question's input gains its answers on the way.
  return createHash("sha1")
    .update(JSON.stringify([subagent, tool, input.questions ? "" : input]))
    .digest("hex");
}

/** All that would run, since the owner approves what they see. */
function describe({ tool, input }: Call): string {
  const { command, description: _, ...rest } = input;
  const details = Object.keys(rest).length ? JSON.stringify(rest) : "";
  return clip(
    [`${tool}:`, typeof command === "string" ? command : "", details].filter(Boolean).join(" "),
    MAX_SHOWN_CHARS,
  );
}
