import { type Home, projectOf } from "../home/layout.ts";
import { Secrets } from "../home/secrets.ts";
import { messageOf } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { openLog } from "../store/log.ts";
import { notify } from "./notify.ts";

/** A daemon that cannot start leaves its reason for `start` and `status`, and tells the owner once. */
export async function reportFailure(home: Home, error: unknown): Promise<void> {
  const text = messageOf(error);
  if (readText(home.failure) === text) return;
  const secrets = new Secrets(home.secrets, "");
  const services = { home, cwd: projectOf(home) ?? "", secrets, log: openLog(home.log, secrets) };
  const told = notify(
    services,
    { key: "daemon", text: `The daemon cannot start: ${text}`, raisedAt: Date.now(), clearedAt: null },
    true,
  );
  // On a full disk this fails too, and the owner must still be told.
  try {
    writeAtomic(home.failure, text);
  } finally {
    await told;
  }
}
