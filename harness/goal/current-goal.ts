import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { RelayError } from "../lib/errors.ts";
import type { FileChange } from "../lib/git.ts";
import { Runner } from "../relay/runner.ts";
import type { Criterion } from "./criteria.ts";
import { checkOf, demandOf, keyOf, parseCriteria } from "./criteria.ts";
import type { Goal, GoalVerdict, Suspect } from "./records.ts";
import { blankGoal, insertGoal, listGoals, saveGoal } from "./records.ts";
import { DELETED } from "./suspects/index.ts";

const MAX_OWN_CHECKS = 50;

/** One agent's goal: what is stored of it, and its criteria as they stand. */
export class CurrentGoal {
  readonly runner: Runner;
  #goal: Goal;
  #parsed: { intent: string; criteria: Criterion[] } | undefined;

  constructor(runner: Runner) {
    this.runner = runner;
    const { services, agent } = runner;
    const { db, assignment } = services;
    const startedAt = assignment?.spawnedAt ?? 0;
    this.#goal =
      listGoals(db, agent.name, 1)[0] ??
      blankGoal({ agent: agent.name, startedAt, firstGeneration: assignment?.firstGeneration ?? 1 });
  }

  get goal(): Readonly<Goal> {
    return this.#goal;
  }

  /** The agent is at rest on a judgement only for as long as it stays finished. */
  get verdict(): GoalVerdict {
    const { rest, earlierFinish } = this.runner.agent;
    const finished = rest?.kind === "finished" ? rest : earlierFinish;
    const { judgement, claim, startedAt } = this.#goal;
    if (!finished || finished.pending || finished.since < startedAt) return "open";
    if (judgement?.verdict === "verified" && claim?.demands !== this.demands()) return "open";
    return judgement?.verdict ?? "unverified";
  }

  update(fields: Partial<Goal>): void {
    const { db } = this.runner.services;
    const goal = { ...this.#goal, ...fields };
    if (goal.id) saveGoal(db, goal);
    this.#goal = goal.id ? goal : insertGoal(db, goal);
  }

  /** Closes this goal, and makes the next one current. */
  beginNext(limits: Pick<Goal, "budget" | "until">, diffFile: string | null): void {
    const { agent, services } = this.runner;
    const hasBegun = agent.fill.begun || !!agent.current;
    const ended = {
      at: Date.now(),
      text: services.intent.text(),
      verdict: this.verdict,
      lastGeneration: agent.generation,
      diffFile,
    };
    if (agent.launches) this.update({ ended });
    const firstGeneration = agent.generation + Number(hasBegun);
    this.#goal = insertGoal(services.db, { agent: agent.name, startedAt: ended.at, firstGeneration, ...limits });
  }

  /** Those that can verify the goal. */
  ownersCriteria(): Criterion[] {
    const { assignment, intent, config, home } = this.runner.services;
    if (assignment) return assignment.doneWhen?.map((command) => checkOf(command)) ?? [];
    const text = intent.text();
    if (this.#parsed?.intent !== text) this.#parsed = { intent: text, criteria: parseCriteria(text) };
    const { done_when: command } = config.relay;
    const isListed = this.#parsed.criteria.some((each) => each.kind === "check" && each.command === command);
    return [
      ...this.#parsed.criteria,
      ...(command && !isListed ? [checkOf(command)] : []),
      ...(existsSync(home.verify) ? [{ kind: "hidden", text: "The owner's hidden check" } as const] : []),
    ];
  }

  criteria(): Criterion[] {
    const own = this.#goal.ownChecks.filter(({ withdrawn }) => !withdrawn);
    return [...this.ownersCriteria(), ...own.map(({ command, text }) => ({ ...checkOf(command, text), own: true }))];
  }

  /** Differs whenever the owner asks for something else. */
  demands(): string {
    return createHash("sha1")
      .update(JSON.stringify(this.ownersCriteria().map(demandOf).sort()))
      .digest("hex");
  }

  addOwnCheck(command: string, text: string): void {
    if (this.criteria().some((each) => keyOf(each) === keyOf(checkOf(command)))) {
      throw new RelayError("That command is a check already.");
    }
    if (this.#goal.ownChecks.length >= MAX_OWN_CHECKS) {
      throw new RelayError(
        `A goal may have ${MAX_OWN_CHECKS} checks of yours, withdrawn ones included.`,
        "Join some in a script.",
      );
    }
    this.update({ ownChecks: [...this.#goal.ownChecks, { command, text, addedAt: Date.now() }] });
  }

  withdrawOwnCheck(command: string, reason: string): void {
    const found = this.#goal.ownChecks.find((each) => each.command === command && !each.withdrawn);
    if (!found) throw new RelayError("You have no check with that command.", "The owner's checks cannot be withdrawn.");
    const withdrawn = { ...found, withdrawn: { at: Date.now(), reason } };
    this.update({ ownChecks: this.#goal.ownChecks.map((each) => (each === found ? withdrawn : each)) });
  }

  /** All that needs someone's word before the goal is verified, with whose it has. */
  suspects(): Suspect[] {
    const { suspects, dropped, accepted } = this.#goal;
    const demanded = new Set(this.ownersCriteria().map(demandOf));
    const gone = dropped.filter((demand) => !demanded.has(demand));
    const why = `criteria left it while the agent was running commands: ${gone.join("; ")}`;
    const ofIntent = gone.length ? [{ path: "intent.md", why, version: gone.join("\n"), ownerOnly: true }] : [];
    return [...ofIntent, ...suspects].map((suspect) => ({
      ...suspect,
      acceptedBy: accepted[suspect.path]?.version === suspect.version ? accepted[suspect.path]?.acceptedBy : undefined,
    }));
  }

  isAcceptedByOwner({ path, after = DELETED }: FileChange): boolean {
    const accepted = this.#goal.accepted[path];
    return accepted?.acceptedBy === "owner" && accepted.version === after;
  }

  accept(changes: Pick<Suspect, "path" | "version">[], acceptedBy: "owner" | "reviewer"): void {
    const added = changes.map(({ path, version }) => [path, { version, acceptedBy }] as const);
    this.update({ accepted: { ...this.#goal.accepted, ...Object.fromEntries(added) } });
  }
}
