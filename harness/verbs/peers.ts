import * as z from "zod";
import { HUMAN } from "../fleet/names.ts";
import type { Message } from "../inbox/message.ts";
import { forbidden, messageOf, RelayError } from "../lib/errors.ts";
import { clip, oneLine } from "../lib/text.ts";
import type { Sent } from "../peers/exchange.ts";
import { routingDecisions, traceOf } from "../peers/trace.ts";
import { callingAgent, nameOf, ownRunner } from "./callers.ts";
import { count, words } from "./inputs.ts";
import { type AgentCaller, type Call, verb } from "./verb.ts";

const text = (): z.ZodString => words(100_000);
const peerName = (): z.ZodString => z.string().max(100);
const key = (): z.ZodOptional<z.ZodString> =>
  z.string().max(200).optional().describe("A second call with the same key sends nothing");

type Shown = { id: number; from: string; to: string; text: string };
type Attempt = Sent | { to: string; error: string };

export const peers = verb({
  summary: "List the agents that you can reach, and what each is for",
  input: {},
  for: "both",
  tool: "deferred",
  run: (call) => call.peers.reachable(nameOf(call)),
  say: (all) =>
    all.map(({ name, role, state, description }) => `${name} (${role}, ${state}): ${description}`).join("\n"),
});

export const describe = verb({
  summary: "Say what you work on and know, so that the right asks reach you",
  input: { description: words(500), agent: peerName().optional() },
  for: "both",
  at: "agent",
  tool: "deferred",
  run(call, { description, agent }) {
    const runner = ownRunner(call, agent);
    call.peers.describe(runner, oneLine(description, 500));
    return { name: runner.agent.name };
  },
  say: () => "Noted.",
});

export const notify = verb({
  summary: "Tell a peer something that needs no answer",
  input: { to: peerName(), text: text(), key: key() },
  for: "agent",
  tool: "deferred",
  run: (call: Call<"exchange">, input) =>
    call.exchange.send(nameOf(call), call.peers.resolve(nameOf(call), input.to), input.text, { key: input.key }),
  say: (sent) => describeAttempt("Message", sent),
});

export const ask = verb({
  summary: "Ask a peer. It returns at once; the answer comes later, as a message.",
  input: {
    text: text(),
    to: peerName().optional().describe("Without it, the owner's routing picks a peer"),
    fallback_to: peerName().optional().describe("Gets it if routing picks nobody"),
    key: key(),
  },
  for: "both",
  tool: "deferred",
  run: (call: Call<"router">, input) => call.router.ask(nameOf(call), input),
  say: (sent) => describeAttempt("Ask", sent),
});

export const askMany = verb({
  summary: "Ask several peers the same. Each answer comes as a message.",
  input: { to: z.array(peerName()).min(1).max(100), text: text(), key: key() },
  for: "both",
  tool: "deferred",
  async run(call: Call<"router">, input) {
    // A wrong name sends nothing, so that the call can be repeated whole.
    const names = new Set(input.to.map((name) => call.peers.resolve(nameOf(call), name).name));
    return attemptEach([...names], (to) => call.router.ask(nameOf(call), { ...input, to }));
  },
  say: (attempts) => attempts.map((each) => describeAttempt("Ask", each)).join("\n"),
});

export const broadcast = verb({
  summary: "Tell every agent of your circle. It wakes them all, so use it sparingly.",
  input: { text: text(), human: z.boolean().default(false).describe("The owner too"), key: key() },
  for: "both",
  tool: "deferred",
  run(call: Call<"exchange">, input) {
    const from = nameOf(call);
    const all = call.peers
      .reachable(from)
      .filter(({ role, state }) => (role === "agent" && state !== "finished") || (role === "human" && input.human));
    return attemptEach(
      all.map(({ name }) => name),
      (to) => call.exchange.send(from, call.peers.resolve(from, to), input.text, { key: input.key }),
    );
  },
  say: (attempts) => attempts.map((each) => describeAttempt("Message", each)).join("\n") || "There is nobody to tell.",
});

export const respond = verb({
  summary: "Answer an ask",
  input: { ask: z.number().describe("Its message's number"), text: text() },
  for: "agent",
  tool: "deferred",
  run({ caller, inbox }: Call<"inbox", AgentCaller>, input) {
    const open = inbox.openAsks({ to: caller.live.agent }).map(({ id }) => id);
    if (open.includes(input.ask) && inbox.answer(caller.live, input.ask, input.text)) return "Answered.";
    throw new RelayError(
      `You have no open ask ${input.ask}.`,
      open.length ? `Open: ${open.join(", ")}.` : "`notify` adds to an answer.",
    );
  },
});

export const asks = verb({
  summary: "List the open asks",
  input: {},
  for: "both",
  tool: "deferred",
  run: (call: Call<"secrets" | "inbox">) =>
    openAsksOf(call).map((each) => ({ ...shown(call, each), storedAt: each.storedAt, deliveredAt: each.deliveredAt })),
  say: (all) =>
    all.map(({ id, from, to, text: asked }) => `${id}: ${from} asks ${to}: ${asked}`).join("\n") || "There are none.",
});

export const trace = verb({
  summary: "Show each stage of a message's delivery, with its time",
  input: { id: z.number() },
  for: "both",
  run(call: Call<"inbox" | "secrets">, { id }) {
    const { message, stages } = traceOf(call, id);
    if (!mayRead(call, message)) throw forbidden("That message is neither from you nor to you.");
    const masked = stages.map((stage) => ({ ...stage, detail: stage.detail && call.secrets.mask(stage.detail) }));
    return { ...shown(call, message), from: message.source ?? message.sender, stages: masked };
  },
});

export const route = verb({
  summary: "Show the routing in force, its warnings and its last decisions",
  input: { limit: count(20) },
  for: "owner",
  run: ({ config, db, router, secrets }: Call<"router" | "secrets">, { limit }) => ({
    settings: JSON.parse(secrets.stringify(config.routing)) as typeof config.routing,
    warnings: router.warnings(),
    decisions: routingDecisions(db, limit),
  }),
});

function shown({ secrets }: Call<"secrets">, { id, source, agent, body }: Message): Shown {
  return { id, from: source ?? HUMAN, to: agent, text: clip(secrets.mask(body), 2000) };
}

function openAsksOf(call: Call<"inbox">): Message[] {
  const agent = callingAgent(call);
  return call.inbox.openAsks({ to: agent, from: agent }).filter((each) => mayRead(call, each));
}

function mayRead({ caller }: Pick<Call, "caller">, { agent, source }: Message): boolean {
  if (caller.role === "owner") return true;
  return [agent, source].includes(caller.live.agent);
}

async function attemptEach(names: string[], send: (to: string) => Sent | Promise<Sent>): Promise<Attempt[]> {
  const attempts: Attempt[] = [];
  for (const to of names) {
    try {
      attempts.push(await send(to));
    } catch (error) {
      attempts.push({ to, error: messageOf(error) });
    }
  }
  return attempts;
}

function describeAttempt(kind: string, attempt: Attempt): string {
  if ("error" in attempt) return `Not sent to ${attempt.to}: ${attempt.error}`;
  const held = attempt.held
    ? " You two have exchanged too much, so it wakes nobody until the owner lets you go on. Do not send more."
    : "";
  return `${kind}${attempt.id ? ` ${attempt.id}` : ""} went to ${attempt.to}.${held}`;
}
