import * as z from "zod";
import type { Outcome, Question } from "../inbox/questions.ts";
import { misuse } from "../lib/errors.ts";
import { splitName } from "../nodes/subjects.ts";
import { sentToOwner, settleDialogs } from "../relay/session/approvals.ts";
import { maySee, runnerFor } from "./callers.ts";
import { words } from "./inputs.ts";
import { type AgentCaller, type Call, verb } from "./verb.ts";

type SettleCall = Call<"questions" | "parts" | "daemon" | "home" | "tmux">;

/** A session says that it waits a moment after it has asked. */
const DIALOG_OPENS_MS = 500;

export const askOwner = verb({
  summary: "Ask the owner. The answer comes later, as a message.",
  input: { question: words(10_000), options: z.array(words(200)).max(10).optional() },
  for: "agent",
  tool: "loaded",
  run: ({ caller, questions }: Call<"questions", AgentCaller>, { question, options }) =>
    sentToOwner([questions.ask({ agent: caller.live.agent, kind: "question", text: question, options })]),
});

export const questions = verb({
  summary: "List the questions and approvals that wait for the owner",
  input: { all: z.boolean().default(false).describe("Closed ones too") },
  for: "both",
  run: (call: Call<"questions">, { all }) =>
    (all ? call.questions.recent(100) : call.questions.open()).filter(({ agent }) => maySee(call, agent)),
});

export const approve = verb({
  summary: "Let a waiting tool call run",
  input: { id: z.number() },
  for: "owner",
  at: "question",
  live: true,
  run: (call: SettleCall, { id }) => settle(call, id, "approved"),
});

export const deny = verb({
  summary: "Refuse a waiting tool call",
  input: { id: z.number(), reason: z.string().max(5000).optional() },
  for: "owner",
  at: "question",
  live: true,
  run: (call: SettleCall, { id, reason }) => settle(call, id, "denied", reason),
});

export const answer = verb({
  summary: "Answer a question",
  input: { id: z.number(), text: words(100_000) },
  for: "owner",
  at: "question",
  run: (call: SettleCall, { id, text }) => settle(call, id, "answered", text),
});

async function settle(call: SettleCall, id: number, outcome: Outcome, text?: string): Promise<Question> {
  const { agent, kind, session, askedAt, call: theirs, closedAt } = call.questions.find(id);
  if (kind === "approval" && outcome === "answered") {
    throw misuse(`${id} is an approval.`, `Use \`relaygent approve ${id}\` or \`relaygent deny ${id} [REASON]\`.`);
  }
  const [, node] = splitName(agent);
  if (node && !closedAt) {
    const [name, said] =
      outcome === "approved"
        ? ["approve", {}]
        : outcome === "denied"
          ? ["deny", { reason: text }]
          : ["answer", { text }];
    const settled = (await call.parts.nodes.call(node, name, { id: Number(theirs), ...said })) as Question;
    const closed = { outcome: settled.outcome ?? outcome, answer: settled.answer };
    // The other node's next card may have closed it here already.
    if (!call.questions.find(id).closedAt) call.questions.close(id, closed.outcome, closed.answer ?? undefined);
    return { ...call.questions.find(id), ...closed };
  }
  const live = node ? undefined : runnerFor(call, agent).sessions.get(session ?? undefined);
  const presence =
    live?.pane && Date.now() - askedAt > DIALOG_OPENS_MS ? live.engine.presence(live.pane.pid, live) : undefined;
  if (live && presence && presence !== "waiting") settleDialogs(call, live);
  if (!call.daemon) call.questions.detach(id);
  const yesOrNo = outcome === "approved" ? "Yes." : `No. ${text ?? ""}`.trim();
  return kind === "approval"
    ? call.questions.close(id, outcome, text)
    : call.questions.close(id, "answered", outcome === "answered" ? text : yesOrNo);
}
