import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import { messageOf, RelayError } from "../lib/errors.ts";
import type { Facts } from "./facts.ts";

type Value = string | number | null | undefined;

/** The one module that knows the SQLite library. */
export class Database {
  readonly #file: string;
  readonly #sqlite: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();

  /** Opens `file` and applies the migrations that it lacks. A file from a newer release is refused untouched. */
  constructor(file: string, migrations: readonly string[], { timeout = 5000 } = {}) {
    this.#file = file;
    this.#sqlite = this.#guard(() => new DatabaseSync(file, { timeout }));
    try {
      if (migrations.length) this.#migrate(migrations);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#guard(() => this.#prepared(sql).all(...values.map(bindable)) as Row[]);
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.all<Row>(sql, ...values)[0];
  }

  /** The first column of the first row. */
  value<Result>(sql: string, ...values: Value[]): Result | undefined {
    return Object.values(this.get<Record<string, Result>>(sql, ...values) ?? {})[0];
  }

  /** Returns the number of rows changed. */
  run(sql: string, ...values: Value[]): number {
    return this.#guard(() => Number(this.#prepared(sql).run(...values.map(bindable)).changes));
  }

  /** Returns the new row's id. */
  insert(sql: string, ...values: Value[]): number {
    return this.#guard(() => Number(this.#prepared(sql).run(...values.map(bindable)).lastInsertRowid));
  }

  exec(sql: string): void {
    this.#guard(() => this.#sqlite.exec(sql));
  }

  /** Makes a function callable from SQL. */
  define(name: string, body: (value: unknown) => unknown): void {
    this.#sqlite.function(name, { deterministic: true }, body);
  }

  transaction<Result>(work: () => Result): Result {
    if (this.#sqlite.isTransaction) return work();
    this.run("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.run("COMMIT");
      return result;
    } finally {
      if (this.#sqlite.isTransaction) this.run("ROLLBACK");
    }
  }

  /** A transaction that has reached the disk when it returns, so that it survives a power cut as well as a kill. */
  durably<Result>(work: () => Result): Result {
    if (this.#sqlite.isTransaction) return work();
    this.exec("PRAGMA synchronous = FULL");
    try {
      return this.transaction(work);
    } finally {
      this.exec("PRAGMA synchronous = NORMAL");
    }
  }

  recall<Kind extends keyof Facts>(kind: Kind, subject = ""): Facts[Kind] | undefined {
    const json = this.value<string>("SELECT value FROM facts WHERE kind = ? AND subject = ?", kind, subject);
    return json === undefined ? undefined : (JSON.parse(json) as Facts[Kind]);
  }

  /** By subject. */
  recallAll<Kind extends keyof Facts>(kind: Kind): Map<string, Facts[Kind]> {
    const rows = this.all<{ subject: string; value: string }>("SELECT * FROM facts WHERE kind = ?", kind);
    return new Map(rows.map(({ subject, value }) => [subject, JSON.parse(value) as Facts[Kind]]));
  }

  remember<Kind extends keyof Facts>(kind: Kind, value: Facts[Kind] | undefined, subject = ""): void {
    if (value === undefined) this.run("DELETE FROM facts WHERE kind = ? AND subject = ?", kind, subject);
    else this.run("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", kind, subject, JSON.stringify(value));
  }

  close(): void {
    this.#statements.clear();
    this.#sqlite.close();
  }

  #migrate(migrations: readonly string[]): void {
    const version = (): number => this.value<number>("PRAGMA user_version") ?? 0;
    if (version() > migrations.length) {
      const problem = `${this.#file} has format ${version()}, and this Relaygent reads up to ${migrations.length}.`;
      throw new RelayError(problem, "Upgrade Relaygent; the file was not changed.");
    }
    this.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16000000");
    while (version() < migrations.length) {
      this.transaction(() => this.exec(`${migrations[version()] ?? ""}; PRAGMA user_version = ${version() + 1}`));
    }
  }

  #prepared(sql: string): StatementSyncInstance {
    const statement = this.#statements.get(sql) ?? this.#sqlite.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #guard<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      if (isDamage(error)) throw damageOf(this.#file, messageOf(error));
      if (!/disk is full|disk I\/O|readonly|unable to open/.test(messageOf(error))) throw error;
      throw new RelayError(
        `Cannot write ${this.#file} (${messageOf(error)}).`,
        "Free disk space, or check its rights.",
        "storage",
      );
    }
  }
}

export function damageOf(file: string, detail: string): RelayError {
  const remedy = "Use `relaygent restore`, or move the file away to go on from the knowledge base alone.";
  return new RelayError(`The database ${file} is damaged (${detail}).`, remedy, "storage");
}

export function isDamage(error: unknown): boolean {
  return /malformed|not a database|corrupt/.test(messageOf(error));
}

/** Takes a lock that the system frees when this process dies, or returns undefined if another process has it. */
export function takeLock(file: string, waitMs: number): Database | undefined {
  const lock = new Database(file, [], { timeout: waitMs });
  try {
    lock.exec("PRAGMA journal_mode = OFF; BEGIN IMMEDIATE");
    return lock;
  } catch (error) {
    lock.close();
    if (/locked/.test(messageOf(error))) return undefined;
    throw error;
  }
}

/** SQLite would cut text at a NUL, so that one character is stored as its visible symbol. */
function bindable(value: Value): string | number | null {
  return typeof value === "string" ? value.replaceAll("\0", "␀") : (value ?? null);
}
