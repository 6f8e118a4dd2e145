import { basename } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Entry, Reading } from "../../engines/engine.ts";
import { turns } from "../../lib/turns.ts";
import { PACKET_MARK, packetPath } from "../handoff/packet.ts";
import { isWaiting } from "../lifecycle/agent.ts";
import type { FillReading } from "../lifecycle/events.ts";
import type { Guards } from "../limits/guards.ts";
import { updateGeneration } from "../record/generations.ts";
import { record } from "../record/recorder.ts";
import { saveConversation } from "../record/session-rows.ts";
import { moveOffsets } from "../record/transcripts.ts";
import type { IntentGuard } from "./intent-guard.ts";
import type { LiveSession, RunnerWith } from "./live.ts";

/** By this long after a hook, the transcript and the session's own status have caught up with it. */
export const SETTLED_MS = 1500;
/** More calls than this are not open at once. */
const RECALLED_CALLS = 50;

/** Each step has a hook, but a reply that ran out of tokens is followed by another without one. */
const UNHEARD_REPLIES = 4;
/** A daemon that was away explains one step without an answer, but not a second with none heard between. */
const UNANSWERED_STEPS = 2;

/** With this many steps missing from the transcript for longer than it ever lags, the session is not being measured. */
const UNSEEN = { steps: 4, ms: 2 * SETTLED_MS };
/** The transcript is written about 100 ms after a reply. */
const AWAIT_REPLY = { ms: 2000, lagMs: 150, everyMs: 15 };

export interface FollowerNeeds
  extends RunnerWith<"events" | "report" | "db" | "inbox" | "config" | "log" | "home" | "secrets"> {
  intentGuard: IntentGuard;
  guards: Guards;
}

/** Follows one session's transcript: its fill, its open calls, and how its last turn ended. */
export class Follower {
  readonly #runner: FollowerNeeds;
  readonly #live: LiveSession;
  readonly #inTurn = turns();
  #measured: Reading | undefined;
  #lastReplies: { id: string; at: number }[] = [];
  /** By subagent, the steps heard since the transcript last showed a reply; the main thread is "". */
  readonly #unseen = new Map<string, { times: number[]; batch: boolean }>();
  /** By thread, the last call that the record has. */
  readonly #lastCalls = new Map<string, string>();
  #unansweredSteps = 0;
  /** When a call last ended that the script form of the hook may not have been told of. */
  lastUnhookedAt = 0;

  constructor(runner: FollowerNeeds, live: LiveSession) {
    this.#runner = runner;
    this.#live = live;
  }

  /** Takes from the record what an earlier daemon had seen, so that a build that it saw start is still no stall. */
  recall(): void {
    const { events } = this.#runner.services;
    const { agent, generation, startedAt } = this.#live;
    const ended = new Set(events.latest(agent, "result", 2 * RECALLED_CALLS, startedAt).map(({ data }) => data.id));
    for (const { at, data } of events.latest(agent, "call", RECALLED_CALLS, startedAt).reverse()) {
      if (ended.has(data.id) || data.subagent) continue;
      const call = { tool: data.tool, label: data.label, input: { text: data.text }, writes: true };
      this.#saw({ at, kind: "call", id: data.id, call });
    }
    // A successor is started before its predecessor's last words.
    const [said] = events.latest(agent, "said", 1, startedAt);
    this.#live.lastSaid = said?.generation === generation ? said.data.text : "";
  }

  /** Brings the record up to date with the session's transcripts. */
  catchUp(transcript?: string | null): Promise<void> {
    return this.#inTurn(() => this.#record(transcript ?? this.#live.transcript)).catch(this.#runner.services.report);
  }

  /** Whether the record has a call of this thread's, and so a reply by which to guess what the next will cost. */
  hasHeardFrom(thread = ""): boolean {
    return this.#lastCalls.has(thread);
  }

  /** Waits, briefly, until the record has the reply that made a call. With none named, for as long as a transcript lags. */
  async catchUpWith(call?: string, thread = ""): Promise<void> {
    const deadline = Date.now() + (call ? AWAIT_REPLY.ms : AWAIT_REPLY.lagMs);
    for (await this.catchUp(); Date.now() < deadline; await this.catchUp()) {
      if (call && this.#lastCalls.get(thread) === call) return;
      await delay(AWAIT_REPLY.everyMs);
    }
  }

  /** The conversation's transcript has been renamed, as it is when a session enters a worktree. */
  followTo(transcript: string): Promise<void> {
    const live = this.#live;
    const { db } = this.#runner.services;
    return this.#inTurn(async () => {
      db.transaction(() => {
        if (live.transcript) moveOffsets(db, live.transcript, transcript);
        saveConversation(db, { ...live, transcript }, this.#runner.agent.current?.id === live.id);
      });
      live.transcript = transcript;
    });
  }

  /** A hook has told of a step, which the transcript must show too. */
  expectStep(thread = "", batch = false): void {
    this.#unansweredSteps = 0;
    const { times = [] } = this.#unseen.get(thread) ?? {};
    this.#unseen.set(thread, { times: [...times, Date.now()], batch });
  }

  /** Whether the session goes on working while its transcript shows none of it. It says so once for each run of steps. */
  takeUnmeasured(lookedAt: number): boolean {
    // Claude Code runs small agents of its own that keep no transcript.
    const threads = ["", ...(this.#runner.agent.current?.tasks.map(({ id }) => id) ?? [])];
    const isBehind = threads.some((thread) => {
      const overdue = this.#unseen.get(thread)?.times.filter((at) => at < lookedAt - UNSEEN.ms) ?? [];
      return overdue.length >= UNSEEN.steps + this.#live.openCalls.size;
    });
    if (isBehind) this.#unseen.clear();
    return isBehind;
  }

  readFill(window?: number): FillReading {
    const { meter, transcript } = this.#live;
    if (transcript) meter.follow(transcript);
    const { tokens = null, at = 0, cacheMs } = meter.reading ?? {};
    return {
      tokens: meter.estimate(),
      measured: tokens,
      baseline: meter.baseline,
      window: window ?? meter.window,
      warmUntil: cacheMs && at + cacheMs,
    };
  }

  /** Tells the lifecycle the fill, if it has moved. */
  measure(window?: number): void {
    const reading = this.readFill(window);
    const { reading: source } = this.#live.meter;
    if (window || source !== this.#measured) {
      this.#runner.dispatch({ type: "reading", session: this.#live.id, reading });
    }
    this.#measured = source;
  }

  /** Whether the session goes on working while none of its hooks arrives. */
  isUnheard(): boolean {
    if (this.#unansweredSteps >= UNANSWERED_STEPS) return true;
    return this.#lastReplies.filter(({ at }) => at > this.#live.lastHookAt).length === UNHEARD_REPLIES;
  }

  async #record(transcript: string | null): Promise<void> {
    const { services, intentGuard } = this.#runner;
    const live = this.#live;
    if (!transcript) return;
    const { lastReplyAt } = live;
    const seen = (entry: Entry, subagent = ""): void => {
      if (entry.kind === "reply" && entry.fill) this.#unseen.delete(subagent);
      if (entry.kind === "call") this.#lastCalls.set(subagent, entry.id);
      if (subagent && entry.kind === "unanswered") this.#tellOfStopped(subagent, entry.at);
      if (subagent) intentGuard.sawEntry(entry);
      else this.#saw(entry);
    };
    let grew = await record(services, live, transcript, { seen });
    for (const path of live.engine.subagentTranscripts(transcript, live.subagents)) {
      const subagent = basename(path, ".jsonl").replace(/^agent-/, "");
      grew = (await record(services, live, path, { subagent, seen })) || grew;
    }
    if (grew) live.lastGrowthAt = Date.now();
    // Where one reply may bring any number of steps, growth is all that can be asked for.
    for (const [thread, { batch }] of this.#unseen) if (grew && !batch) this.#unseen.delete(thread);
    if (live.lastReplyAt === lastReplyAt || this.#runner.agent.current?.id !== live.id) return;
    services.inbox.reclaimLost(live.agent, live.lastReplyAt - SETTLED_MS);
    if (
      this.#runner.agent.block &&
      !live.turnFailure &&
      live.lastReplyAt > (this.#runner.agent.current?.since ?? 0) &&
      !isWaiting(this.#runner.agent.block)
    ) {
      this.#runner.dispatch({ type: "unstuck", session: live.id, replied: true });
    }
  }

  /** The engine reports such a subagent as completed. */
  #tellOfStopped(subagent: string, at: number): void {
    const { agent, id } = this.#live;
    if (this.#runner.agent.current?.id !== id) return;
    const body = `Your subagent ${subagent} was stopped before it had finished, because Relaygent's daemon did not answer. SendMessage to it lets it go on.`;
    this.#runner.services.inbox.post({ agent, sender: "relay", body, key: `stopped:${subagent}:${at}` });
  }

  #saw(entry: Entry): void {
    const { services, intentGuard } = this.#runner;
    const live = this.#live;
    intentGuard.sawEntry(entry);
    if (entry.kind === "call") live.openCalls.set(entry.id, { ...entry.call, at: entry.at });
    if (entry.kind === "result") {
      const call = live.openCalls.get(entry.id);
      live.openCalls.delete(entry.id);
      // A denied call never reaches the script form of the hook, so only the transcript shows it repeating.
      if (call && services.config.relay.hook === "script") {
        this.#runner.guards
          .afterStep([{ ...call, result: entry.failed ? entry.text : entry.id }], "transcript")
          .catch(services.report);
        if (entry.failed) this.lastUnhookedAt = entry.at;
      }
    }
    if (entry.kind === "subagent") live.subagents.add(entry.id);
    if (entry.kind === "said") live.lastSaid = entry.text;
    // What ended an earlier turn says nothing about this one.
    const current = entry.at >= (this.#runner.agent.current?.since ?? 0) - 5;
    if (entry.kind === "error" && current) live.turnFailure = entry.error;
    if ((entry.kind === "interrupted" || entry.kind === "unanswered") && current) live.turnFailure = entry.kind;
    if (entry.kind === "unanswered" && current) this.#unansweredSteps++;
    if (entry.kind === "context" && entry.text.includes(PACKET_MARK)) live.packetPending = false;
    if (entry.kind !== "reply") return;
    if (this.#lastReplies.at(-1)?.id !== entry.spend.id) {
      this.#lastReplies = [...this.#lastReplies, { id: entry.spend.id, at: entry.at }].slice(-UNHEARD_REPLIES);
    }
    if (!live.lastReplyAt) updateGeneration(services.db, live, { model: entry.spend.model });
    live.lastReplyAt = entry.at;
    live.turnFailure = undefined;
    if (!live.packetPending) return;
    live.packetPending = false;
    services.log.warn(`${live.id} began without its packet`);
    const body = `Your arrival packet did not reach you. Read it now: ${packetPath(services, live.agent, live.generation)}`;
    services.inbox.post({
      agent: live.agent,
      sender: "relay",
      body,
      kind: "packet-change",
      key: `missed-packet:${live.id}`,
    });
  }
}
