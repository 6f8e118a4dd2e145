import type { FinishedCall } from "../engine.ts";

interface Refusal {
  tools: string[];
  /** Only calls whose input holds this JSON are refused. */
  holding?: string;
  reason: string;
}

const REMIND = "Use `remind`, which can repeat and outlives handoffs, and then `sleep`.";
const UNMETERED = "runs where the owner's budget cannot measure or stop it.";
const LOST = "would be lost when this session ends.";

/** Claude Code's tools that would stall, spend unwatched or be lost at a handoff, with what the agent is told. */
export const REFUSALS: Refusal[] = [
  {
    tools: ["EnterPlanMode"],
    reason:
      "Plan mode is off, since it waits for a person at the terminal. Write the plan in a note and carry it out. If it needs the owner's word, call `ask_owner`.",
  },
  { tools: ["CronCreate", "ScheduleWakeup"], reason: `This schedule ${LOST} ${REMIND}` },
  { tools: ["RemoteTrigger"], reason: `A cloud routine ${UNMETERED} ${REMIND}` },
  { tools: ["Agent"], holding: '"isolation":"remote"', reason: `A cloud agent ${UNMETERED} Leave out \`isolation\`.` },
  {
    tools: ["Workflow", "TeamCreate"],
    reason: `A workflow or team ${LOST} Use the Agent tool for a short task, or \`spawn\` for a long one.`,
  },
  {
    tools: ["Monitor"],
    reason: `A monitor ${LOST} Give \`job\` a command that exits when the thing has happened, and then \`sleep\`: its end wakes you.`,
  },
  {
    tools: ["SetGoal", "ProposeGoal"],
    reason: "Your goal is the owner's intent, and you are kept at it. To propose another, call `ask_owner`.",
  },
  { tools: ["PushNotification"], reason: "Nobody watches this terminal. `notify` reaches the owner." },
  {
    tools: ["EndConversation"],
    reason: "This would leave a session that takes no message. Call `finish`, `sleep` or `ask_owner`.",
  },
];

/** A tool that is turned off altogether reaches no hook before the call, so its reason comes with the step. */
export function reasonAfter(calls: FinishedCall[]): string | undefined {
  const missing = calls.filter(({ result }) => result.includes("No such tool available"));
  const refusal = REFUSALS.find(({ tools, holding }) => !holding && missing.some(({ tool }) => tools.includes(tool)));
  return refusal && `Relaygent: ${refusal.reason}`;
}
