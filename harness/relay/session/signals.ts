import { existsSync, statSync } from "node:fs";
import type { FinishedCall, Reply, Signal } from "../../engines/engine.ts";
import { refusalOf } from "../../engines/permissions/judge.ts";
import { readRules } from "../../engines/permissions/rules.ts";
import { forbidden, messageOf } from "../../lib/errors.ts";
import { isInside, resolved } from "../../lib/files.ts";
import { estimateTokens, paragraphs } from "../../lib/text.ts";
import { mayWrite } from "../../sandbox/limits.ts";
import { newsOfRefusals, noteComplaints } from "../confinement/refusals.ts";
import { isOutdated, standingOf } from "../confinement/standing.ts";
import { thresholdsOf } from "../lifecycle/policy.ts";
import { checkQuota } from "../limits/quota.ts";
import { hasOwnerHook, runOwnerHook } from "../owner-hooks.ts";
import { updateGeneration } from "../record/generations.ts";
import { saveConversation } from "../record/session-rows.ts";
import { recordSpend } from "../record/spending.ts";
import { saveOffset } from "../record/transcripts.ts";
import type { RunnerParts } from "../runner-parts.ts";
import { PREFIX } from "../texts.ts";
import { isWaived, onPermission, onQuestion, settleDialogs } from "./approvals.ts";
import type { LiveSession, RunnerWith } from "./live.ts";
import { Meter } from "./meter.ts";

type Uses = RunnerWith<
  | "report"
  | "db"
  | "inbox"
  | "secrets"
  | "intent"
  | "home"
  | "cwd"
  | "log"
  | "config"
  | "alerts"
  | "questions"
  | "tmux"
  | "goals"
> &
  Omit<RunnerParts, "sessions" | "handoffs" | "checkSessions" | "close" | "inBackground">;

/** More of the owner's post-tool-use hooks than this at once are skipped, so that a slow one cannot pile up. */
const MAX_RUNNING_HOOKS = 8;

/** Pages hear of a step after this long, so that drawing it does not compete with the session's next request. */
const NEXT_REQUEST_MS = 15;

type Of<Kind extends Signal["kind"]> = Extract<Signal, { kind: Kind }>;

/** Answers the hooks of one agent's sessions, in either of their two forms. */
export class Signals {
  readonly #runner: Uses;
  #runningHooks = 0;

  constructor(runner: Uses) {
    this.#runner = runner;
  }

  /** A hook that fails lets its session go on, so a failure that leaves the agent unwatched is answered with a halt. */
  async handle(live: LiveSession, signal: Signal): Promise<Reply> {
    const runner = this.#runner;
    try {
      const reply = await this.#handle(live, signal);
      if (signal.kind === "step") runner.oversight.stepFollowed();
      return reply;
    } catch (error) {
      if (signal.kind !== "step" && signal.kind !== "call" && signal.kind !== "prompt") throw error;
      runner.services.report(error);
      if (!runner.oversight.problem()) runner.oversight.hookFailed(error);
      if (runner.oversight.problem()) {
        // Its hook asks again, so the prompt is neither lost nor let through.
        if (signal.kind === "prompt") throw error;
        return runner.hookReplies.reply(runner.dispatch({ type: "step", session: live.id, started: [], stopped: [] }));
      }
      return signal.kind === "call" ? { refuse: `Relaygent could not judge this call: ${messageOf(error)}` } : {};
    }
  }

  async #handle(live: LiveSession, signal: Signal): Promise<Reply> {
    const runner = this.#runner;
    const session = live.id;
    if (signal.kind === "quota") {
      checkQuota(runner, signal.windows);
      return {};
    }
    const limits = signal.transcript && signal.transcript !== live.transcript && standingOf(live)?.limits;
    // We read whatever it names, and what we have read it can search.
    if (limits && !mayWrite(limits, resolved(signal.transcript))) throw forbidden(`${signal.transcript} is not yours.`);
    const previousAt = live.lastHookAt;
    live.lastHookAt = Date.now();
    if (signal.subagent) live.subagents.add(signal.subagent);
    runner.monitorOf(live).poke();
    if (signal.kind === "start") return this.#start(live, signal);
    if (!signal.subagent && signal.conversation === live.conversation) {
      live.cwd = signal.cwd;
      // Some forms of hook name no transcript.
      if (signal.transcript && signal.transcript !== live.transcript) {
        await runner.monitorOf(live).follower.followTo(signal.transcript);
      }
    }
    if (signal.kind === "step") return this.#step(live, signal, previousAt);
    if (signal.kind === "call") return this.#call(live, signal, previousAt);
    if (signal.kind === "command") return runner.discards.before(signal.call).then(() => ({}));
    if (signal.kind === "permission") return this.#ask(live, signal);
    if (signal.kind === "question") return onQuestion(runner.services, live, signal);
    if (signal.kind === "side-request") this.#countSideRequest(live, signal);
    if (signal.subagent) return {};
    live.halted = undefined;
    switch (signal.kind) {
      case "prompt":
        return this.#prompt(live, signal);
      case "turn-end":
        await this.#countLastWords(live);
        runner.monitorOf(live).follower.measure(signal.window);
        return runner.endTurn(live, signal);
      case "interrupt":
        settleDialogs(runner.services, live);
        runner.dispatch({ type: "interrupted", session });
        return {};
      case "model":
        runner.dispatch({ type: "model-chosen", session, model: signal.model });
        return {};
      case "compacting": {
        const { automatic, mayBeEarly } = signal;
        runner.monitorOf(live).follower.measure();
        return runner.hookReplies.reply(runner.dispatch({ type: "compacting", session, automatic, mayBeEarly }));
      }
      case "end":
        if (signal.byPerson) runner.dispatch({ type: "leaving", session });
        return {};
      default:
        return {};
    }
  }

  async #start(live: LiveSession, signal: Of<"start">): Promise<Reply> {
    const runner = this.#runner;
    const { db, inbox } = runner.services;
    const wasAtWork = runner.agent.current?.id === live.id && runner.agent.current.steps > 0;
    const cleared = signal.source === "clear" && signal.conversation !== live.conversation;
    // A resumed session names its transcript by where it was launched, even if that has moved.
    const isMisnamed = !!live.transcript && existsSync(live.transcript) && !existsSync(signal.transcript);
    if (signal.conversation !== live.conversation || (signal.transcript !== live.transcript && !isMisnamed)) {
      // A person's /clear or /resume moves the process to another conversation.
      if (live.transcript && signal.conversation !== live.conversation) {
        // What that holds so far is in the record already, or was never the agent's work or spending.
        saveOffset(db, signal.transcript, statSync(signal.transcript, { throwIfNoEntry: false })?.size ?? 0);
      }
      const left = runner.monitorOf(live).follower.catchUp(live.transcript);
      const { conversation, transcript } = signal;
      // Stored first, so that after a failure the hook's next try stores it.
      saveConversation(db, { ...live, conversation, transcript }, runner.agent.current?.id === live.id);
      Object.assign(live, { conversation, transcript, meter: new Meter(live.engine) });
      if (cleared) {
        live.fresher = undefined;
        runner.dispatch({ type: "cleared", session: live.id });
        void left.then(() => inbox.reclaimUnanswered(live.agent));
      }
    }
    if (signal.source !== "launch") return { context: (await runner.arrivals.refresh(live))[signal.part] };
    await live.opened;
    runner.dispatch({ type: "held", session: live.id });
    // Only a person's /resume starts a conversation in a session that is already at work.
    const parts = wasAtWork ? runner.arrivals.refresh(live) : live.parts.promise;
    return { context: (await parts)[signal.part] };
  }

  async #ask(live: LiveSession, signal: Of<"permission">): Promise<Reply> {
    const runner = this.#runner;
    if (await isWaived(runner.services, live, signal)) return { allow: {} };
    const detail = runner.services.secrets.mask(signal.call.label);
    runner.dispatch({ type: "stuck", session: live.id, cause: "approval", detail });
    return onPermission(runner.services, live, signal).finally(() =>
      runner.dispatch({ type: "unstuck", session: live.id, replied: false }),
    );
  }

  async #call(live: LiveSession, signal: Of<"call">, previousAt: number): Promise<Reply> {
    if (live.halted) {
      this.#runner.dispatch({ type: "found", session: live.id, fact: "ignored-halt" });
      return { refuse: live.halted };
    }
    const { call, contained } = signal;
    live.rules ??= readRules(live.folder);
    const ask = (): Promise<Reply> => this.#ask(live, { ...signal, kind: "permission", questions: null });
    const refuse = await refusalOf(live.rules, call, contained, ask);
    if (refuse === undefined) return this.#runner.discards.before(call).then(() => ({ allow: {} }));
    // No hook follows a refused call, and the guards and the inbox must still have their step.
    const calls = [{ ...call, id: "", result: refuse, tokens: estimateTokens(refuse) }];
    const { context } = await this.#step(live, { ...signal, kind: "step", calls }, previousAt);
    return { refuse, context };
  }

  async #prompt(live: LiveSession, { text, finishedTasks }: Of<"prompt">): Promise<Reply> {
    const runner = this.#runner;
    const { inbox, intent } = runner.services;
    const from = finishedTasks ? "task" : text.startsWith(PREFIX) ? "relay" : "person";
    if (runner.agent.current?.stage !== "busy") intent.review();
    live.turnFailure = undefined;
    const { rest, earlierFinish } = runner.agent;
    if (rest?.kind === "finished" || earlierFinish?.steps === 0) await runner.progress.markFinished();
    if (from === "person") runner.guards.heardNews();
    if (from === "task") await this.#countLastWords(live);
    if (runner.agent.current?.stage !== "busy") await runner.holds.pass();
    const effects = runner.dispatch({ type: "prompt", session: live.id, from, finishedTasks: finishedTasks ?? [] });
    if (finishedTasks) runner.taskEnded();
    const reply =
      runner.agent.current?.stage === "ending"
        ? { refuse: "Relaygent: this session is ending." }
        : runner.hookReplies.reply(effects);
    await runner.timeline.catchUp();
    if (reply.refuse === undefined || from === "relay") return reply;
    inbox.post({ agent: live.agent, sender: from === "task" ? "task" : "terminal", body: text });
    return { refuse: `${reply.refuse} This was kept as a message.` };
  }

  async #step(live: LiveSession, { calls, subagent, window, batch }: Of<"step">, previousAt: number): Promise<Reply> {
    const runner = this.#runner;
    const { services, guards, intentGuard, budget } = runner;
    const { follower } = runner.monitorOf(live);
    follower.expectStep(subagent, batch);
    intentGuard.sawStep(calls, subagent ? Math.min(previousAt, Date.now() - 1000) : previousAt);
    // A subagent's call may be in flight, which only the transcript will tell.
    services.intent.review(runner.agent.current?.tasks.some(({ kind }) => kind === "subagent") ? 1500 : 0);
    settleDialogs(services, live, { calls, subagent });
    const aside = paragraphs(await guards.afterStep(calls, subagent), this.#refusals(live, calls)) || undefined;
    const writes = calls.some((call) => this.#mayChangeProject(call));
    if (runner.agent.handoff && writes) void runner.workspaceReader.refresh();
    await runner.discards.after(() => follower.catchUp());
    // The transcript tells of the move too, but only once the next step may have changed files there.
    if (!subagent && live.cwd && calls.some(({ tool }) => /^(Enter|Exit)Worktree$/.test(tool))) {
      updateGeneration(services.db, live, { folder: live.cwd });
    }
    await runner.timeline.afterStep(writes, !!(runner.agent.handoff ?? runner.agent.rest));
    if (!subagent) await runner.holds.pass();
    if (hasOwnerHook(services, "post-tool-use")) this.#tellOwner(live, calls, subagent);
    if (runner.listenerCount("step")) setTimeout(() => runner.emit("step", calls, subagent), NEXT_REQUEST_MS);
    // A subagent may be on a dearer model, so its first reply is always awaited.
    const isUnpriced =
      !!batch && runner.agent.current?.tasks.some(({ id }) => id === subagent) && !follower.hasHeardFrom(subagent);
    if (budget.mayBeSpentAfterReply() || (isUnpriced && budget.isLimited())) {
      // Only a batch is known to name its calls as the transcript does.
      await follower.catchUpWith(batch ? calls.at(-1)?.id : undefined, subagent);
      budget.refresh();
    }
    if (subagent) {
      const { refuse } = runner.hookReplies.reply(runner.dispatch({ type: "subagent-step", session: live.id }));
      return { refuse, context: aside };
    }
    await this.#measure(live, calls, window);
    if (isOutdated(services, live)) runner.dispatch({ type: "found", session: live.id, fact: "outdated-sandbox" });
    const effects = runner.dispatch({
      type: "step",
      session: live.id,
      reading: follower.readFill(window),
      started: calls.flatMap(({ startedTask }) => startedTask ?? []),
      stopped: calls.flatMap(({ stoppedTask }) => stoppedTask ?? []),
    });
    if (runner.agent.current?.stage === "ending") return { refuse: "Relaygent: this session is ending." };
    const reply = runner.hookReplies.reply(effects, { routine: true, aside });
    live.halted ??= reply.refuse;
    return reply;
  }

  #refusals(live: LiveSession, calls: FinishedCall[]): string | undefined {
    const { services } = this.#runner;
    const limits = standingOf(live)?.limits;
    if (!limits) return undefined;
    for (const { result } of calls) noteComplaints(services, live.agent, result, live.cwd ?? services.cwd, limits);
    return newsOfRefusals(services, live.agent);
  }

  /** By estimate: it read the whole context, from the cache while that lasted. */
  #countSideRequest(live: LiveSession, { subagent, model, text }: Of<"side-request">): void {
    const { tokens, warmUntil = 0 } = this.#runner.monitorOf(live).follower.readFill();
    const [cacheRead, cacheWrite] = warmUntil > Date.now() ? [tokens ?? 0, 0] : [0, tokens ?? 0];
    const spend = { id: `side:${subagent}`, model, input: 0, output: estimateTokens(text), cacheRead, cacheWrite };
    recordSpend(this.#runner.services, live, spend, Date.now(), null);
  }

  /** The reply that ends a turn or a subagent has no step, and another request may follow it at once. */
  async #countLastWords(live: LiveSession): Promise<void> {
    if (this.#runner.budget.mayBeSpentAfterReply()) await this.#runner.monitorOf(live).follower.catchUpWith();
  }

  /** The hook answers from memory, except on the one step at which a threshold may have been passed unseen. */
  async #measure(
    { meter, transcript, lastHookAt }: LiveSession,
    calls: FinishedCall[],
    window: number | undefined,
  ): Promise<void> {
    const { agent, policy } = this.#runner;
    const written = calls.reduce((sum, { input }) => sum + estimateTokens(JSON.stringify(input)), 0);
    meter.add({ at: lastHookAt, written, results: calls.reduce((sum, { tokens }) => sum + tokens, 0) });
    if (!transcript) return;
    meter.follow(transcript);
    const { converge, handoff } = thresholdsOf(
      { ...agent, fill: { ...agent.fill, window: agent.fill.window ?? window ?? null } },
      policy,
    );
    const next = Math.min(handoff, agent.fill.nudged ? Infinity : converge);
    if (!agent.handoff && next < Infinity && meter.mayHavePassed(next)) await meter.catchUp(transcript);
  }

  #mayChangeProject({ writes, file }: FinishedCall): boolean {
    return writes && !(file && isInside(this.#runner.services.home.kb, file));
  }

  #tellOwner(
    { agent, generation, conversation }: LiveSession,
    calls: FinishedCall[],
    subagent: string | undefined,
  ): void {
    const { services } = this.#runner;
    if (this.#runningHooks >= MAX_RUNNING_HOOKS) {
      return services.log.warn("hook post-tool-use: skipped, because it is still running");
    }
    this.#runningHooks++;
    const described = calls.map(({ tool, input, result }) => ({ tool, input, result }));
    const fields = { agent, generation, session_id: conversation, subagent, tool: calls[0]?.tool, calls: described };
    setImmediate(() => {
      runOwnerHook(services, "post-tool-use", fields)
        .catch(services.report)
        .finally(() => this.#runningHooks--);
    });
  }
}
