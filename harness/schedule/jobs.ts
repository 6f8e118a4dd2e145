import { closeSync, copyFileSync, mkdirSync, openSync, readSync, rmSync, statSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { forbidden, messageOf, RelayError } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { endMarked, holdTerminal, isAlive, markedWith } from "../lib/processes.ts";
import { clip, paragraphs } from "../lib/text.ts";
import { turns } from "../lib/turns.ts";
import { formatDuration } from "../lib/units.ts";
import { mayReachIntent } from "../memory/intent-reach.ts";
import { type Confined, confine } from "../relay/confinement/confinement.ts";
import { newsOfRefusals, noteComplaints } from "../relay/confinement/refusals.ts";
import { listGenerations } from "../relay/record/generations.ts";
import type { Services } from "../relay/services.ts";
import type { Limits } from "../sandbox/limits.ts";
import { writeLaunchScript } from "../tmux/script.ts";

type Uses = Pick<Services, "db" | "home" | "root" | "tmux" | "config" | "report" | "inbox" | "secrets">;

const GROUP = "jobs";
const MAX_RUNNING = 32;
const TAIL_BYTES = 3000;
const MAX_LOG_BYTES = 50 << 20;
const LOG_CHECK_MS = 10_000;
const KEPT_LOGS = 200;

export interface Job {
  id: number;
  agent: string;
  command: string;
  cwd: string;
  startedAt: number;
  endedAt: number | null;
  outcome: string | null;
}

/** Long commands, each in a pane of its own, so that they outlive sessions and the daemon. */
export class Jobs {
  readonly #services: Uses;
  readonly #terminals = new Map<number, () => void>();
  readonly #inTurn = turns();
  #timer: NodeJS.Timeout | undefined;

  constructor(services: Uses) {
    this.#services = services;
  }

  /** Whether a job that could reach the intent was running at that time. */
  couldReachIntent(at: number): boolean {
    const { db, home } = this.#services;
    const sql = "SELECT command, cwd FROM jobs WHERE startedAt <= ?1 + 20 AND coalesce(endedAt, ?1) >= ?1 - 1";
    return db.all<Job>(sql, at).some(({ command, cwd }) => mayReachIntent(home, command, cwd));
  }

  /** `owner` is what the agent works with. */
  start(agent: string, command: string, cwd: string, owner: Confined): Promise<Job & { log: string }> {
    return this.#inTurn(async () => {
      const { db, root, tmux, config } = this.#services;
      if (this.running().length >= MAX_RUNNING) {
        throw new RelayError(`${MAX_RUNNING} jobs are already running.`, "Cancel one, or wait.");
      }
      const job = db.get<Job>(
        "INSERT INTO jobs (agent, command, cwd, startedAt) VALUES (?, ?, ?, ?) RETURNING *",
        agent,
        command,
        cwd,
        Date.now(),
      ) as Job;
      const [log, script] = [this.logOf(job.id), this.#fileOf(job, "sh")];
      try {
        mkdirSync(dirname(log), { recursive: true });
        for (const suffix of ["", ".1"]) rmSync(this.logOf(job.id - KEPT_LOGS) + suffix, { force: true });
        const confined = await confine(owner, { argv: ["sh", "-c", command], cwd });
        if (confined.limits) writeAtomic(this.#fileOf(job, "limits"), JSON.stringify(confined.limits));
        const argv = ["/bin/sh", join(root, "hooks/job"), log, this.#fileOf(job, "exit"), ...confined.argv];
        writeLaunchScript(script, {
          argv,
          cwd,
          env: { ...config.spawn.env, ...this.#author(agent), ...markedWith(markOf(job)) },
        });
        await tmux.open(GROUP, String(job.id), script);
      } catch (error) {
        db.run(
          "UPDATE jobs SET endedAt = ?, outcome = ? WHERE id = ?",
          Date.now(),
          `not started: ${messageOf(error)}`,
          job.id,
        );
        throw error;
      }
      await this.#check();
      return { ...job, log };
    });
  }

  running(): Job[] {
    return this.#services.db.all<Job>("SELECT * FROM jobs WHERE endedAt IS NULL");
  }

  list(limit: number): (Job & { log: string })[] {
    const jobs = this.#services.db.all<Job>("SELECT * FROM jobs ORDER BY endedAt IS NULL DESC, id DESC LIMIT ?", limit);
    return jobs.reverse().map((job) => ({ ...job, log: this.logOf(job.id) }));
  }

  /** Reports the jobs that have ended, also while the daemon was down. */
  check(): Promise<void> {
    return this.#inTurn(() => this.#check());
  }

  /** An agent may cancel only its own. */
  cancel(id: number, outcome: string, byAgent?: string): Promise<void> {
    return this.#inTurn(async () => {
      const job = this.running().find((each) => each.id === id);
      if (!job) throw new RelayError(`No job ${id} is running.`, "`relaygent jobs` lists them.");
      if (byAgent && job.agent !== byAgent) throw forbidden(`Job ${id} is not yours to cancel.`);
      await endMarked(markOf(job));
      await this.#finish(job, outcome);
      await this.#check();
    });
  }

  /** What the processes of the running jobs can be found by. */
  marks(): string[] {
    return this.running().map(markOf);
  }

  logOf(id: number): string {
    return join(this.#services.home.files, "jobs", `${id}.log`);
  }

  /** What the git hook makes a commit's trailers of. */
  #author(agent: string): Record<string, string> {
    const [now] = listGenerations(this.#services.db, agent, 1);
    return {
      RELAYGENT_AGENT: agent,
      RELAYGENT_GENERATION: String(now?.generation ?? 1),
      RELAYGENT_SESSION: now?.conversation ?? "",
    };
  }

  async #check(): Promise<void> {
    const { tmux } = this.#services;
    clearTimeout(this.#timer);
    if (!this.running().length && !this.#terminals.size) return;
    const panes = (await tmux.panes()).filter(({ group }) => group === GROUP);
    for (const job of this.running()) {
      const pane = panes.find(({ name }) => name === String(job.id));
      const alive = !!pane && !pane.dead && isAlive(pane.pid);
      const status = readText(this.#fileOf(job, "exit"))?.trim();
      if (status || !alive) await this.#finish(job, status ? `exit status ${status}` : "killed");
      else if (!this.#terminals.has(job.id)) this.#terminals.set(job.id, holdTerminal(pane.tty));
      this.#rotate(this.logOf(job.id));
    }
    const running = new Set(this.running().map(({ id }) => id));
    for (const pane of panes) if (/^\d+$/.test(pane.name) && !running.has(Number(pane.name))) await tmux.close(pane.id);
    for (const [id, letGo] of this.#terminals) if (!running.has(id) && this.#terminals.delete(id)) letGo();
    if (running.size) {
      this.#timer = setTimeout(() => void this.check().catch(this.#services.report), LOG_CHECK_MS).unref();
    }
  }

  async #finish(job: Job, outcome: string): Promise<void> {
    const { db, inbox, secrets } = this.#services;
    const log = this.logOf(job.id);
    const summary = `Job ${job.id} ended with ${outcome} after ${formatDuration(Date.now() - job.startedAt)}: ${clip(job.command, 500)}`;
    const limits = readText(this.#fileOf(job, "limits"));
    if (limits) noteComplaints(this.#services, job.agent, tailOf(log), job.cwd, JSON.parse(limits) as Limits);
    const refused = limits && newsOfRefusals(this.#services, job.agent);
    const body = secrets.mask(paragraphs(`${summary}\nThe end of its log, ${log}:\n${tailOf(log)}`, refused));
    db.durably(() => {
      db.run("UPDATE jobs SET endedAt = ?, outcome = ? WHERE id = ?", Date.now(), outcome, job.id);
      inbox.post({ agent: job.agent, sender: "job", body, key: `job:${job.id}` });
    });
    for (const kind of ["sh", "exit", "limits"] as const) rmSync(this.#fileOf(job, kind), { force: true });
    await endMarked(markOf(job));
  }

  /** The job appends, so the file can be emptied under it. */
  #rotate(log: string): void {
    if ((statSync(log, { throwIfNoEntry: false })?.size ?? 0) <= MAX_LOG_BYTES) return;
    copyFileSync(log, `${log}.1`);
    truncateSync(log);
  }

  #fileOf({ id }: Job, kind: "sh" | "exit" | "limits"): string {
    return join(this.#services.home.run, "jobs", `${id}.${kind}`);
  }
}

function markOf({ id, startedAt }: Job): string {
  return `job-${id}-${startedAt}`;
}

function tailOf(log: string): string {
  const size = statSync(log, { throwIfNoEntry: false })?.size ?? 0;
  if (!size) return "(no output)";
  const bytes = Buffer.alloc(Math.min(size, TAIL_BYTES));
  const file = openSync(log, "r");
  readSync(file, bytes, 0, bytes.length, size - bytes.length);
  closeSync(file);
  return stripVTControlCharacters(bytes.toString()).trim();
}
