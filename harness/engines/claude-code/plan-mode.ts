import type { Launch } from "../engine.ts";
import type { PlanningRules } from "../planning.ts";
import { matcherOf } from "./permissions.ts";
import { type Settings, settingsOf } from "./user-settings.ts";

/** Without these, an agent in plan mode could neither rest, answer nor hand off. */
const RELAY_TOOLS = ["sleep", "finish", "handoff", "reply", "ask_owner", "notify", "remind"];

export function planningRules({ config, cwd, args, tools }: Launch): PlanningRules {
  const settings = settingsOf(config, cwd);
  const asking = [...config.agent.gated_tools, ...settings.flatMap((each) => each.permissions?.ask ?? [])];
  const isFree = (...names: string[]): boolean =>
    !asking.some((rule) => names.some((name) => new RegExp(matcherOf(rule)).test(name)));
  const given = /--permission-mode[= ](\w+)/.exec(args.join(" "))?.[1];
  // Settings that ask for plans ask for their approval too. A key that someone pressed in one session does not.
  const wantsPlans = (config.agent.permission_mode ?? given ?? defaultMode(settings)) === "plan";
  const ours = RELAY_TOOLS.filter((name) => tools.includes(name)).map((name) => `mcp__relaygent__${name}`);
  return {
    tools: ours.filter((name) => isFree(name)),
    notes: isFree("Write", "Edit"),
    unattended: !wantsPlans && isFree("ExitPlanMode") ? ["ExitPlanMode"] : [],
  };
}

export function defaultMode(settings: Settings[]): string {
  return settings.findLast((each) => each.permissions?.defaultMode)?.permissions?.defaultMode ?? "auto";
}
