import { EventEmitter } from "node:events";
import { join } from "node:path";
import { timeZoneOf } from "../config/schema.ts";
import { forbidden, messageOf, misuse, RelayError } from "../lib/errors.ts";
import { readText } from "../lib/files.ts";
import { turns } from "../lib/turns.ts";
import { formatDuration } from "../lib/units.ts";
import type { Services } from "../relay/services.ts";
import { catchUp } from "./recurrence.ts";
import { parseTasks, type Task, type TaskList } from "./tasks.ts";
import { parseWhen } from "./when.ts";
import { Zone } from "./zone.ts";

type Uses = Pick<Services, "db" | "config" | "inbox" | "home" | "alerts" | "report">;

const MAX_REMINDERS = 10_000;
const MAX_RESTORABLE = 100;
const LATE_MS = 60_000;
/** Timers stand still while the machine is suspended, so a long wait is taken in stretches. */
const LONGEST_WAIT_MS = 30_000;

const ORIGINS = {
  owner: "The owner set this reminder",
  agent: "You set this reminder",
  sleep: "Your sleep is over",
  task: "A task in tasks.md is due",
};

export interface Reminder {
  id: number;
  agent: string;
  origin: keyof typeof ORIGINS;
  text: string;
  rule: string | null;
  zone: string;
  /** Null for a one-off task that has fired and is still unticked. */
  dueAt: number | null;
  /** For a task, its text and time as written. */
  task: string | null;
}

export type Agenda = Pick<TaskList, "problems"> & { tasks: (Task & { due?: string; dueAt?: number | null })[] };

export type Described = Reminder & { due: string };

/** Everything that is due at a time: reminders, timed sleeps and the tasks of `tasks.md`. One timer serves them all. */
export class Reminders extends EventEmitter<{ change: [] }> {
  readonly #services: Uses;
  #timer: NodeJS.Timeout | undefined;
  #running = false;
  #cancelled: Reminder[] = [];
  readonly #inTurn = turns();

  constructor(services: Uses) {
    super();
    this.#services = services;
  }

  start(): void {
    this.#running = true;
    this.#arm();
  }

  async add(agent: string, origin: Reminder["origin"], when: string, text: string): Promise<Described> {
    const { db, config } = this.#services;
    const zone = new Zone(timeZoneOf(config));
    const now = Date.now();
    const { dueAt, rule } = await parseWhen(when, zone, now);
    if (dueAt < now - LATE_MS) {
      throw misuse(`${zone.describe(dueAt)} is in the past.`, "Name a later time.");
    }
    if ((db.value<number>("SELECT count(*) FROM reminders") ?? 0) >= MAX_REMINDERS) {
      throw new RelayError(`There are already ${MAX_REMINDERS} reminders.`, "Cancel some first.");
    }
    const reminder = db.durably(() => this.#insert({ agent, origin, text, rule, zone: zone.name, dueAt, task: null }));
    this.#arm();
    return { ...reminder, due: zone.describe(dueAt) };
  }

  /** Soonest first. */
  list(agent?: string, limit = MAX_REMINDERS): Described[] {
    const sql = "SELECT * FROM reminders WHERE dueAt IS NOT NULL AND agent = coalesce(?, agent) ORDER BY dueAt LIMIT ?";
    const zones = new Map<string, Zone>();
    return this.#services.db.all<Reminder>(sql, agent, limit).map((reminder) => {
      const zone = zones.get(reminder.zone) ?? new Zone(reminder.zone);
      zones.set(zone.name, zone);
      return { ...reminder, due: zone.describe(reminder.dueAt ?? 0) };
    });
  }

  /** An agent may cancel only what it set itself. */
  cancel(id: number, byAgent?: string): Reminder {
    const reminder = this.#services.db.get<Reminder>("SELECT * FROM reminders WHERE id = ?", id);
    if (!reminder) throw new RelayError(`There is no reminder ${id}.`, "`relaygent reminders` lists them.");
    if (reminder.task) throw new RelayError(`Reminder ${id} is a task.`, "Tick or remove it in tasks.md.");
    if (byAgent && (reminder.origin === "owner" || reminder.agent !== byAgent)) {
      throw forbidden(`Reminder ${id} is not yours to cancel.`);
    }
    this.#services.db.run("DELETE FROM reminders WHERE id = ?", id);
    this.#cancelled = [...this.#cancelled, reminder].slice(-MAX_RESTORABLE);
    this.#arm();
    return reminder;
  }

  /** Sets a reminder that was just cancelled again, as it was. */
  restore(id: number): Reminder {
    const reminder = this.#cancelled.find((each) => each.id === id);
    if (!reminder) throw new RelayError(`Reminder ${id} cannot be brought back any more.`, "Set it again.");
    this.#services.db.durably(() => this.#insert(reminder));
    this.#cancelled = this.#cancelled.filter((each) => each !== reminder);
    this.#arm();
    return reminder;
  }

  cancelSleep(agent: string): void {
    if (this.#services.db.run("DELETE FROM reminders WHERE agent = ? AND origin = 'sleep'", agent)) this.#arm();
  }

  /** Makes the timed tasks match `tasks.md`. A line that cannot be read is reported, and the others still run. */
  syncTasks(): Promise<Agenda> {
    return this.#inTurn(() => this.#syncTasks());
  }

  /** Turns what is due into messages. Firings that were missed become one, marked late. */
  fire(now: number): void {
    const { db, inbox } = this.#services;
    const due = db.all<Reminder & { dueAt: number }>("SELECT * FROM reminders WHERE dueAt <= ? ORDER BY dueAt", now);
    if (!due.length) return;
    db.durably(() => {
      for (const { id, agent, origin, text, rule, zone, dueAt, task } of due) {
        const { count, next } = rule ? catchUp(rule, new Zone(zone), dueAt, now) : { count: 1, next: Number.NaN };
        const missed = count > 1 ? `; ${count} firings were missed` : "";
        const late = now - dueAt > LATE_MS ? ` (late by ${formatDuration(now - dueAt)}${missed})` : "";
        const tick = task && !rule ? "\nTick it in tasks.md when it is done." : "";
        inbox.post({
          agent,
          sender: "reminder",
          body: `${ORIGINS[origin]}${late}: ${text}${tick}`,
          key: `reminder:${id}:${dueAt}`,
          kind: "reminder",
          subject: String(id),
          replaces: !!rule,
        });
        if (next || task) db.run("UPDATE reminders SET dueAt = ? WHERE id = ?", next || null, id);
        else db.run("DELETE FROM reminders WHERE id = ?", id);
      }
    });
  }

  async #syncTasks(): Promise<Agenda> {
    const { db, home, config, alerts } = this.#services;
    const file = join(home.kb, "tasks.md");
    const source = readText(file);
    const { tasks, problems } = parseTasks(source ?? "");
    const known = new Map(
      db.all<Reminder>("SELECT * FROM reminders WHERE task IS NOT NULL").map((row) => [row.task, row]),
    );
    const seen = new Set<string | null>();
    let zone: Zone | undefined;
    const listed: Agenda["tasks"] = [];
    for (const { line, text, when } of tasks) {
      try {
        if (when === undefined) {
          listed.push({ line, text, when });
          continue;
        }
        zone ??= new Zone(timeZoneOf(config));
        const task = `${text} ${when}`.toLowerCase().replace(/\s+/g, " ");
        const row =
          known.get(task) ??
          this.#insert({
            agent: "main",
            origin: "task",
            text,
            zone: zone.name,
            task,
            ...(await parseWhen(when, zone, Date.now())),
          });
        known.set(task, row);
        seen.add(task);
        const { dueAt } = row;
        listed.push({ line, text, when, due: dueAt === null ? "fired" : zone.describe(dueAt), dueAt });
      } catch (error) {
        problems.push({ line, problem: messageOf(error) });
      }
    }
    // An editor empties the file for a moment while it saves, and tasks that have fired must not fire again.
    if (source) {
      for (const row of known.values()) if (!seen.has(row.task)) db.run("DELETE FROM reminders WHERE id = ?", row.id);
    }
    problems.sort((a, b) => a.line - b.line);
    alerts.set(
      "tasks",
      problems
        .slice(0, 5)
        .map(({ line, problem }) => `${file}:${line}: ${problem}`)
        .join("\n"),
    );
    this.#arm();
    return { tasks: listed, problems };
  }

  #insert({ id, agent, origin, text, rule, zone, dueAt, task }: Omit<Reminder, "id"> & { id?: number }): Reminder {
    const sql = `INSERT INTO reminders (id, agent, origin, text, rule, zone, dueAt, task)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING *`;
    return this.#services.db.get<Reminder>(sql, id, agent, origin, text, rule, zone, dueAt, task) as Reminder;
  }

  #arm(atLeastMs = 0): void {
    this.emit("change");
    if (!this.#running) return;
    clearTimeout(this.#timer);
    const next = this.#services.db.value<number | null>("SELECT min(dueAt) FROM reminders WHERE dueAt IS NOT NULL");
    if (typeof next !== "number") return;
    this.#timer = setTimeout(
      () => {
        try {
          this.fire(Date.now());
          this.#arm();
        } catch (error) {
          this.#services.report(error);
          this.#arm(5000);
        }
      },
      Math.min(Math.max(next - Date.now(), atLeastMs), LONGEST_WAIT_MS),
    );
  }

  cancelAllOf(agent: string): void {
    this.#services.db.run("DELETE FROM reminders WHERE agent = ?", agent);
    this.#cancelled = this.#cancelled.filter((each) => each.agent !== agent);
  }
}
