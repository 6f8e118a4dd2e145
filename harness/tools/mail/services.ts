import type { Config } from "../../config/schema.ts";
import type { Home } from "../../home/layout.ts";
import type { Secrets } from "../../home/secrets.ts";
import type { Alerts } from "../../inbox/alerts.ts";
import type { Inbox } from "../../inbox/inbox.ts";
import type { Questions } from "../../inbox/questions.ts";
import type { Database } from "../../store/database.ts";

/** The parts of a home that mail works with. */
export interface MailServices {
  home: Home;
  /** Read at each use, so that a changed allowlist holds at once. */
  config: Config;
  db: Database;
  secrets: Secrets;
  inbox: Inbox;
  alerts: Alerts;
  questions: Questions;
  report(error: unknown): void;
}

/** Names the fact that holds where watching has got to. */
export const CURSOR = "mail-cursor";
export const MAIL_ALERT = "mail";
