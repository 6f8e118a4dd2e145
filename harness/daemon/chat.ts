import type { Clock } from "../chat/clock.ts";
import { bridgedPlatforms, TITLES, VARIABLES } from "../config/chat.ts";
import { type Chat, type ChatCore, contactKey, lastContact } from "../verbs/chat.ts";
import type { Context } from "../verbs/verb.ts";

/** Stands in for the chat core, which is loaded only once a bridge or telemetry is on. */
export function openChat(context: Context, clock?: Clock): Chat {
  let loading: Promise<ChatCore> | undefined;
  let running: ChatCore | undefined;
  const core = (): Promise<ChatCore> => (loading ??= load(context, clock));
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
        text: `not connected; ${lastContact(context.db.recall(contactKey(platform)))}`,
      })),
  };
}

async function load(context: Context, clock?: Clock): Promise<ChatCore> {
  const [{ Core }, { reportView }] = await Promise.all([import("../chat/core.ts"), import("../cli/views/report.ts")]);
  return new Core(context, (report) => reportView(report, true), clock);
}
