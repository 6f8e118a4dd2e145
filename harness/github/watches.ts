import type { HomeServices } from "../fleet/services.ts";
import { backoffMs } from "../lib/backoff.ts";
import { messageOf, RelayError } from "../lib/errors.ts";
import { paragraphs } from "../lib/text.ts";
import { formatTime, parseDuration } from "../lib/units.ts";
import { findPullRequest, GitHub, parsePullRequest, RateLimit, Refusal } from "./gh.ts";
import { type Item, type Reading, readPullRequest } from "./news.ts";
import { isOwnRemark } from "./own-remarks.ts";

const MAX_WATCHES = 100;
const SHORTEST_INTERVAL_MS = 200;
const LONGEST_BACKOFF_MS = 3_600_000;
/** A hiccup of the network is not worth an alert. */
const QUIET_FAILURES = 2;

export interface Watch {
  id: number;
  agent: string;
  url: string;
  green: number;
  checkedAt: number;
}

type WatchServices = Pick<
  HomeServices,
  "home" | "db" | "config" | "inbox" | "alerts" | "events" | "changes" | "report"
>;

/** Pull requests whose news reaches an agent, each piece once. */
export class Watches {
  readonly #services: WatchServices;
  readonly #readers = new Map<number, { github: GitHub; failures: number; notBefore: number }>();
  #timer: NodeJS.Timeout | undefined;
  #polling = false;

  constructor(services: WatchServices) {
    this.#services = services;
    services.changes.on("left", (agent) => this.list(agent).forEach((watch) => this.#forget(watch)));
  }

  list(agent?: string): Watch[] {
    return this.#services.db.all<Watch>("SELECT * FROM watches WHERE agent = coalesce(?, agent) ORDER BY id", agent);
  }

  /** Feedback that is there already is not news; a check that has failed is. */
  async add(agent: string, cwd: string, url: string | undefined, green: boolean): Promise<Watch> {
    const { db, changes } = this.#services;
    const found = await findPullRequest(url, cwd);
    const known = (): Watch | undefined => this.list(agent).find((each) => each.url === found.url);
    if (!known() && this.list().length >= MAX_WATCHES) {
      throw new RelayError(`${MAX_WATCHES} pull requests are already watched.`, "Unwatch one.");
    }
    const reading = await readPullRequest(new GitHub(found.host, cwd), found).catch((error: unknown) => {
      if (error instanceof Refusal) throw new RelayError(error.message);
      throw error instanceof RateLimit
        ? new RelayError(error.message, `Try again at ${formatTime(error.until)}.`)
        : error;
    });
    if (reading.ended) throw new RelayError(`${found.url} is ${reading.ended}, so there is nothing to watch.`);
    const watch = db.durably(() => {
      const isNew = !known();
      const sql = `INSERT INTO watches (agent, url, green, checkedAt) VALUES (?1, ?2, ?3, 0)
        ON CONFLICT DO UPDATE SET green = max(green, ?3)`;
      db.run(sql, agent, found.url, Number(green));
      const added = known() as Watch;
      if (isNew) for (const { key, kind } of reading.items) if (kind === "feedback") this.#markSeen(added, key);
      this.#take(added, reading);
      return added;
    });
    changes.emit("other");
    this.schedule();
    return watch;
  }

  remove(agent: string, url: string | undefined): Watch {
    const own = this.list(agent);
    const meant = url === undefined ? own : own.filter((each) => each.url === parsePullRequest(url).url);
    const [watch] = meant;
    if (watch && meant.length === 1) return this.#forget(watch);
    const problem = meant.length ? "Say which pull request." : `${agent} does not watch ${url ?? "anything"}.`;
    throw new RelayError(problem, own.length ? `It watches: ${own.map((each) => each.url).join(", ")}` : "");
  }

  /** With nothing watched there is no timer. */
  schedule(): void {
    clearTimeout(this.#timer);
    const next = Math.min(...this.list().map((watch) => this.#dueAt(watch)));
    if (this.#polling || next === Infinity) return;
    this.#timer = setTimeout(() => void this.#poll(), Math.min(next - Date.now(), LONGEST_BACKOFF_MS)).unref();
  }

  async #poll(): Promise<void> {
    this.#polling = true;
    for (const watch of this.list()) {
      if (this.#dueAt(watch) <= Date.now()) await this.#check(watch).catch(this.#services.report);
    }
    this.#polling = false;
    this.schedule();
  }

  async #check({ id, url }: Watch): Promise<void> {
    const { db, alerts, home, config } = this.#services;
    const found = parsePullRequest(url);
    const reader = this.#readers.get(id) ?? { github: new GitHub(found.host, home.root), failures: 0, notBefore: 0 };
    this.#readers.set(id, reader);
    try {
      const reading = await readPullRequest(reader.github, found);
      const watch = this.list().find((each) => each.id === id);
      if (watch) db.durably(() => this.#take(watch, reading));
      reader.failures = 0;
      alerts.clear(`watch:${id}`);
    } catch (error) {
      const backoff = backoffMs(reader.failures++, parseDuration(config.watch.interval), LONGEST_BACKOFF_MS);
      reader.notBefore = Date.now() + Math.max(backoff, SHORTEST_INTERVAL_MS);
      // The limit is the account's, so it holds for every watch, and for the next daemon.
      if (error instanceof RateLimit) db.remember("github-limit", error.until, found.host);
      if (reader.failures > QUIET_FAILURES && this.#readers.has(id)) {
        alerts.raise(`watch:${id}`, `${url} cannot be watched for now: ${messageOf(error)}`);
      }
    }
  }

  #take(watch: Watch, { items, green, ended, sha }: Reading): void {
    const { db, inbox, changes } = this.#services;
    const { id, agent, url } = watch;
    const news = items.flatMap((item) => this.#newsOf(watch, item) ?? []);
    if (ended) news.push(`The pull request is ${ended}, and no longer watched.`);
    if (news.length) inbox.post({ agent, sender: "github", source: url, body: paragraphs(...news) });
    if (green && watch.green && this.#markSeen(watch, `green:${sha}`)) changes.emit("notice", agent, green);
    db.run("UPDATE watches SET checkedAt = ? WHERE id = ?", Date.now(), id);
    if (ended) this.#forget(watch);
  }

  /** Marks the item as seen. A remark is news again when its words have changed since a version that was seen. */
  #newsOf(watch: Watch, { key, text, remark }: Item): string | undefined {
    const { db, events } = this.#services;
    const isNew = this.#markSeen(watch, key);
    if (!remark) return isNew ? text : undefined;
    if (!this.#markSeen(watch, `${key}:${remark.version}`)) return undefined;
    const sql = "SELECT count(*) FROM watch_seen WHERE watch = ?1 AND item > ?2 || ':' AND item < ?2 || ';'";
    const isEdited = (db.value<number>(sql, watch.id, key) ?? 0) > 1;
    if (!(isNew || isEdited) || isOwnRemark(events, watch.agent, remark)) return undefined;
    return isNew ? text : remark.edited;
  }

  #markSeen({ id }: Watch, item: string): boolean {
    return this.#services.db.run("INSERT OR IGNORE INTO watch_seen VALUES (?, ?)", id, item) > 0;
  }

  #dueAt({ id, url, checkedAt }: Watch): number {
    const { db, config } = this.#services;
    const interval = Math.max(parseDuration(config.watch.interval), SHORTEST_INTERVAL_MS);
    const limit = db.recall("github-limit", parsePullRequest(url).host) ?? 0;
    return Math.max(checkedAt + interval, this.#readers.get(id)?.notBefore ?? 0, limit);
  }

  #forget(watch: Watch): Watch {
    const { db, alerts, changes } = this.#services;
    db.run("DELETE FROM watches WHERE id = ?", watch.id);
    db.run("DELETE FROM watch_seen WHERE watch = ?", watch.id);
    this.#readers.delete(watch.id);
    alerts.clear(`watch:${watch.id}`);
    changes.emit("other");
    return watch;
  }
}
