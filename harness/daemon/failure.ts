import { type Home, projectOf } from "../home/layout.ts";
import { Secrets } from "../home/secrets.ts";
import { messageOf } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { terminate } from "../lib/processes.ts";
import { groupOf } from "../relay/session/sessions.ts";
import { openLog } from "../store/log.ts";
import { Tmux } from "../tmux/tmux.ts";
import { notify } from "./notify.ts";

/** A daemon that cannot start leaves its reason for `start` and `status`, and tells the owner once. */
export async function reportFailure(home: Home, error: unknown): Promise<void> {
  const text = messageOf(error);
  await Promise.allSettled([endSessions(home)]);
  if (readText(home.failure) === text) return;
  const secrets = new Secrets(home.secrets, "");
  const services = { home, cwd: projectOf(home) ?? "", secrets, log: openLog(home.log, secrets) };
  const told = notify(
    services,
    {
      key: "daemon",
      text: `The daemon cannot start, and no agent works until it does: ${text}`,
      raisedAt: Date.now(),
      clearedAt: null,
    },
    true,
  );
  // On a full disk this fails too, and the owner must still be told.
  try {
    writeAtomic(home.failure, text);
  } finally {
    await told;
  }
}

/** Their hooks fail open, so they would work on with nothing to measure or stop them. The next daemon resumes them. */
async function endSessions(home: Home): Promise<void> {
  const sessions = (await new Tmux(home).panes()).filter(({ group, dead }) => group.startsWith(groupOf("")) && !dead);
  await Promise.all(sessions.map(({ pid }) => terminate(pid)));
}
