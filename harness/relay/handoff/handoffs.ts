import { statSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../lib/errors.ts";
import { readText, writeAtomic } from "../../lib/files.ts";
import { letterPath, MAX_LETTER_CHARS, makeAgentFolders, problemWith } from "../../memory/letters.ts";
import type { Origin } from "../../store/events.ts";
import type { WorkspaceReader } from "../../work/survey.ts";
import { Timeline } from "../../work/timeline.ts";
import type { Effect, Refusal } from "../lifecycle/events.ts";
import type { Guards } from "../limits/guards.ts";
import { runOwnerHook } from "../owner-hooks.ts";
import { findGeneration, updateGeneration } from "../record/generations.ts";
import { keepPoints } from "../record/points.ts";
import { originOf, type RunnerWith } from "../session/live.ts";
import { HANDOFF_REASONS } from "../state.ts";
import type { Placeholders } from "../texts.ts";
import { letterFromRecord } from "./record-letter.ts";

type Uses = RunnerWith<
  | "home"
  | "config"
  | "assignment"
  | "cwd"
  | "log"
  | "db"
  | "events"
  | "inbox"
  | "kb"
  | "goals"
  | "alerts"
  | "secrets"
  | "archive"
> & { timeline: Timeline };

/** A file's time may lag ours. */
const CLOCK_SLACK_MS = 1000;

/** The letter's way: its check, its storage, its stand-in from the record, and what follows a handoff. */
export class Handoffs {
  readonly #runner: Uses;
  readonly #workspaceReader: WorkspaceReader;
  readonly #guards: Guards;

  constructor(runner: Uses, workspaceReader: WorkspaceReader, guards: Guards) {
    this.#runner = runner;
    this.#workspaceReader = workspaceReader;
    this.#guards = guards;
  }

  path(generation = this.#runner.agent.generation): string {
    return letterPath(this.#runner.services.home, this.#runner.agent.name, generation);
  }

  /** Makes sure that the agent has somewhere to write. */
  #makeFolders(): void {
    this.#alertOnFailure(() => makeAgentFolders(this.#runner.services.home, this.#runner.agent.name));
  }

  /** For the request of a letter. */
  placeholders(): Placeholders {
    this.#makeFolders();
    const { name, handoff, model } = this.#runner.agent;
    const { config, assignment } = this.#runner.services;
    return {
      artifact: this.path(),
      session: name,
      label: name,
      cwd: this.#workspaceReader.folder(),
      worktree: assignment?.worktree ?? "",
      branch: this.#workspaceReader.branch,
      requester: handoff?.reason === "owner" || handoff?.reason === "agent" ? handoff.reason : "relaygent",
      reason: HANDOFF_REASONS[handoff?.reason ?? "context"],
      model: handoff?.model ?? model ?? config.agent.model ?? "",
      note: handoff?.note ?? "",
    };
  }

  /** The letter written for this handoff. One from before the request is not it. */
  written(path = this.path()): string | undefined {
    const { handoff } = this.#runner.agent;
    const asked = handoff?.reason === "agent" ? this.#startedAt() : (handoff?.requestedAt ?? 0);
    return this.#alertOnFailure(() => {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats?.isFile() || stats.mtimeMs < asked - CLOCK_SLACK_MS) return undefined;
      return stats.size > 100 * MAX_LETTER_CHARS ? " ".repeat(MAX_LETTER_CHARS + 1) : readText(path);
    });
  }

  /** Stores the agent's letter if it will do, and otherwise says why not. */
  async review(path = this.path()): Promise<Refusal | undefined> {
    const origin = originOf(this.#runner.agent);
    this.#makeFolders();
    const letter = this.written(path);
    const problem = letter === undefined ? "It has not been written since it was asked for." : problemWith(letter);
    if (problem || !letter) return { problem: `The letter at ${path} was refused. ${problem}`, veto: false };
    const fields = this.#hookFields(origin, path, this.#runner.agent.handoff?.reason);
    const veto = await runOwnerHook(this.#runner.services, "pre-handoff", fields);
    if (veto !== undefined) return { problem: `handoff refused by hooks/pre-handoff: ${veto}`, veto: true };
    this.#store(origin, letter, "agent", path !== this.path());
    return undefined;
  }

  /** Takes the agent's letter if there is a good one after all, and otherwise writes one from the record. */
  writeInstead(why: string): void {
    const origin = originOf(this.#runner.agent);
    const letter = this.written();
    if (letter && !problemWith(letter)) this.#store(origin, letter, "agent", false);
    else this.#store(origin, letterFromRecord(this.#runner.services, origin, why, letter), "harness", true);
  }

  /** Runs in the transaction that stores the new generation. */
  close({ from, reason, note }: Extract<Effect, { type: "handed-off" }>, tokens: number): void {
    const { db, inbox, events } = this.#runner.services;
    const origin = { agent: this.#runner.agent.name, generation: from };
    updateGeneration(db, origin, { endedAt: Date.now(), reason, note, tokens });
    updateGeneration(db, { ...origin, generation: from + 1 }, {});
    const author = findGeneration(db, origin.agent, from)?.author ?? "harness";
    events.add(origin, "handoff", { reason, tokens, author });
    inbox.reclaimUnanswered(origin.agent);
  }

  /** What nobody waits on. */
  async followUp({ from, reason }: Extract<Effect, { type: "handed-off" }>): Promise<void> {
    const { services } = this.#runner;
    const origin = { agent: this.#runner.agent.name, generation: from };
    const checkpoint = this.#runner.timeline.saved();
    await this.quietMoment();
    const hadItsChance = reason !== "sleep" && reason !== "fallback";
    const fingerprint = hadItsChance && (await this.#workspaceReader.fingerprint());
    if (fingerprint) this.#guards.afterGeneration(fingerprint);
    await Promise.all([services.kb.commit(`Hand off ${origin.agent} from generation ${from}`), checkpoint]);
    await runOwnerHook(services, "post-handoff", this.#hookFields(origin, this.path(from), reason));
    void services.archive.thinIfFull();
  }

  /** Long enough for a successor's first request to leave before we start other programs. */
  quietMoment(): Promise<void> {
    return new Promise((resolve) => setTimeout(resolve, this.#runner.agent.stopped ? 0 : 250));
  }

  #store(origin: Origin, letter: string, author: "agent" | "harness", copy: boolean): void {
    const { services, agent } = this.#runner;
    if (agent.generation !== origin.generation || !agent.handoff || agent.handoff.letter === "stored") return;
    updateGeneration(services.db, origin, { letter, author });
    if (author === "agent") keepPoints(services.db, origin, letter);
    this.#alertOnFailure(() => {
      if (copy) writeAtomic(this.path(), letter);
      if (agent.name === "main") writeAtomic(join(services.home.kb, "handoff.md"), letter);
      services.alerts.clear(`letter:${agent.name}`);
    });
    this.#runner.dispatch({ type: "letter-stored", generation: origin.generation });
  }

  /** No trouble with a letter's file stops a handoff: the successor gets the letter from the database. */
  #alertOnFailure<Result>(work: () => Result): Result | undefined {
    const { services, agent } = this.#runner;
    try {
      return work();
    } catch (error) {
      const problem = `A letter of ${agent.name} cannot be kept in the knowledge base (${messageOf(error)}).`;
      services.alerts.raise(`letter:${agent.name}`, `${problem} Move away what is in its place, or check its rights.`);
      return undefined;
    }
  }

  #hookFields(origin: Origin, letter: string, reason: string | undefined): Record<string, unknown> {
    const row = findGeneration(this.#runner.services.db, origin.agent, origin.generation);
    return { ...origin, letter, reason, session_id: row?.conversation ?? "", author: row?.author ?? "agent" };
  }

  #startedAt(): number {
    const { services, agent } = this.#runner;
    return findGeneration(services.db, agent.name, agent.generation)?.startedAt ?? 0;
  }
}
