import { type Clock, REAL_CLOCK } from "../chat/clock.ts";
import type { Core } from "../chat/core.ts";
import { bridgedPlatforms, TITLES, VARIABLES } from "../config/chat.ts";
import { lastContact } from "../verbs/chat-core.ts";
import { ownerCalls } from "../verbs/owner-calls.ts";
import { agentStatusOf } from "../verbs/status.ts";
import type { Context } from "../verbs/verb.ts";

/** Stands in for the chat core, which is loaded only once a bridge or telemetry is on. */
export function openChat(context: Context, clock = REAL_CLOCK): Context["parts"]["chat"] {
  let loading: Promise<Core> | undefined;
  let running: Core | undefined;
  const core = (): Promise<Core> => (loading ??= load(context, clock));
  // These are in no setting, and must be masked all the same.
  context.secrets.protect(VARIABLES.map((name) => [name, process.env[name]?.trim() ?? ""]));
  return {
    core,
    async sync() {
      const { config } = context;
      if (!running && !bridgedPlatforms(config).length && config.telemetry.mode === "off") return;
      running = await core();
      await running.sync();
    },
    stop: async () => running?.stop(),
    health: () =>
      running?.health() ??
      bridgedPlatforms(context.config).map((platform) => ({
        name: TITLES[platform],
        level: "warn",
        text: `not connected; ${lastContact(context.db.recall("chat-contact", platform))}`,
      })),
  };
}

async function load(context: Context, clock: Clock): Promise<Core> {
  const [{ Core }, { reportView }] = await Promise.all([import("../chat/core.ts"), import("../cli/views/report.ts")]);
  const { home, cwd, db, log, secrets, events, inbox, alerts, questions, runners, changes, report } = context;
  const shared = { home, cwd, db, log, secrets, events, inbox, alerts, questions, runners, changes, report, clock };
  return new Core(() => context.config, {
    ...shared,
    callVerb: ownerCalls(context),
    statusOf: (runner) => agentStatusOf(context, runner),
    reportView: (made) => reportView(made, true),
  });
}
