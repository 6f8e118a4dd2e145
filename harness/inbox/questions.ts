import { EventEmitter } from "node:events";
import { RelayError } from "../lib/errors.ts";
import { oneLine } from "../lib/text.ts";
import type { Database } from "../store/database.ts";
import type { Alerts } from "./alerts.ts";
import type { Inbox } from "./inbox.ts";

const MAX_OPEN = 100;

export type Outcome = "approved" | "denied" | "answered" | "expired" | "settled at the terminal" | "withdrawn";

export interface QuestionDetails {
  /** One for each option. */
  descriptions?: string[];
  /** Several options may be chosen, with commas between them. */
  multiple?: boolean;
  /** What the call that waits would do to a file. */
  change?: { path: string; isNew: boolean; patch: string };
}

export interface Question {
  id: number;
  agent: string;
  kind: "approval" | "question";
  text: string;
  options: string[];
  details: QuestionDetails;
  /** The session that waits at a dialog for it, and a digest of the tool call. Null if nothing waits. */
  session: string | null;
  call: string | null;
  askedAt: number;
  deadline: number | null;
  closedAt: number | null;
  outcome: Outcome | null;
  answer: string | null;
}

export type Ask = Pick<Question, "agent" | "kind" | "text"> &
  Partial<Pick<Question, "options" | "details" | "session" | "call" | "deadline">>;

const ANSWER = "\nAnswer: ";

/** The owner's own words in the message that brings their answer. */
export function answerIn(body: string): string {
  return body.slice(body.indexOf(ANSWER) + ANSWER.length);
}

/** What agents ask of the owner. The first answer wins. */
export class Questions extends EventEmitter<{ change: [] }> {
  readonly #db: Database;
  readonly #inbox: Inbox;
  readonly #alerts: Alerts;

  constructor(db: Database, inbox: Inbox, alerts: Alerts) {
    super();
    this.setMaxListeners(0);
    this.#db = db;
    this.#inbox = inbox;
    this.#alerts = alerts;
  }

  ask({ agent, kind, text, options = [], details = {}, session, call, deadline }: Ask): Question {
    const open = this.open(agent);
    const same = open.find((each) => each.text === text && each.session === (session ?? null));
    if (same) return same;
    if (!session && open.length >= MAX_OPEN) {
      throw new RelayError(`${MAX_OPEN} questions are already waiting.`, "Decide this one yourself, or sleep.");
    }
    const sql = `INSERT INTO questions (agent, kind, text, options, details, session, call, askedAt, deadline)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`;
    const id = this.#db.value<number>(
      sql,
      agent,
      kind,
      text,
      JSON.stringify(options),
      JSON.stringify(details),
      session,
      call,
      Date.now(),
      deadline,
    );
    const how = kind === "approval" ? `approve ${id}\` or \`deny ${id}` : `answer ${id} TEXT`;
    this.#alerts.raise(`question:${id}`, `${agent} asks: ${oneLine(text, 300)} (\`relaygent ${how}\`)`);
    this.emit("change");
    return this.find(id as number);
  }

  find(id: number): Question {
    const [question] = this.#select("id = ?", id);
    if (question) return question;
    throw new RelayError(`There is no question ${id}.`, "`relaygent questions` lists them.");
  }

  open(agent?: string): Question[] {
    return this.#select("closedAt IS NULL").filter((question) => question.agent === (agent ?? question.agent));
  }

  wasAsked(session: string, text: string): boolean {
    const sql = "SELECT 1 FROM questions WHERE session = ? AND text = ? AND outcome IS NOT 'withdrawn'";
    return !!this.#db.value(sql, session, text);
  }

  recent(limit: number): Question[] {
    return this.#select("1 ORDER BY id DESC LIMIT ?", limit).reverse();
  }

  /** The agent's last ones, oldest first. */
  closed(agent: string, limit: number): Question[] {
    return this.#select("agent = ? AND closedAt > 0 ORDER BY closedAt DESC LIMIT ?", agent, limit).reverse();
  }

  close(id: number, outcome: Outcome, answer?: string): Question {
    const question = this.find(id);
    if (question.outcome) throw new RelayError(`Question ${id} is closed: it was ${question.outcome}.`);
    this.#db.durably(() => {
      this.#db.run(
        "UPDATE questions SET closedAt = ?, outcome = ?, answer = ?, details = json_remove(details, '$.change') WHERE id = ?",
        Date.now(),
        outcome,
        answer,
        id,
      );
      if (question.session || outcome !== "answered") return;
      const body = `You asked: ${question.text}${ANSWER}${answer}`;
      this.#inbox.post({ agent: question.agent, sender: "owner", body, kind: "answer", key: `answer:${id}` });
    });
    this.#alerts.clear(`question:${id}`);
    this.emit("change");
    return this.find(id);
  }

  /** No dialog waits for it any more, so its answer will travel as a message. */
  detach(id: number): void {
    this.#db.run("UPDATE questions SET session = NULL, call = NULL, deadline = NULL WHERE id = ?", id);
    this.emit("change");
  }

  #select(where: string, ...values: (string | number)[]): Question[] {
    type Row = Omit<Question, "options" | "details"> & Record<"options" | "details", string>;
    return this.#db.all<Row>(`SELECT * FROM questions WHERE ${where}`, ...values).map((row) => ({
      ...row,
      options: JSON.parse(row.options) as string[],
      details: JSON.parse(row.details) as QuestionDetails,
    }));
  }
}
