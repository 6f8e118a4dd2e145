import type { GoalVerdict } from "../../goal/records.ts";
import { roundTogether } from "../../lib/shares.ts";
import { oneLine, paragraphs } from "../../lib/text.ts";
import { formatDollars } from "../../lib/units.ts";
import type { State } from "../../relay/lifecycle/agent.ts";
import type { Steered } from "../../verbs/control.ts";
import { paint, table } from "../output.ts";
import { paintedState } from "./relay.ts";

export interface Relay {
  home: string;
  project: string | null;
  /** Why the rest is not known, or what else is wrong. */
  problem: string | null;
}

export interface Project extends Relay {
  /** That of `main`, or of the relay as a whole. */
  state: State | "new" | "unresponsive" | "damaged";
  verdict: GoalVerdict | null;
  /** US dollars since midnight. */
  spentToday: number | null;
  agents: { name: string; state: State }[] | null;
}

export interface SteeredRelay extends Relay {
  running: boolean;
  agents: Steered[];
}

const NONE = "No relay has been started on this machine. Run `relaygent start` in a project.";

export function projectsView(projects: Project[]): string {
  if (!projects.length) return NONE;
  const cents = roundTogether(projects.map(({ spentToday }) => 100 * (spentToday ?? 0)));
  const rows = projects.map(({ project, home, state, verdict, spentToday, agents }, index) => {
    const others = agents?.slice(1).map((agent) => agent.state) ?? [];
    const counts = [...new Set(others)].map((each) => `${others.filter((other) => other === each).length} ${each}`);
    const isBroken = state === "damaged" || state === "unresponsive";
    return [
      paint("bold", oneLine(project ?? home, 200)),
      isBroken ? paint("red", state) : state === "new" ? "never started" : paintedState(state),
      verdict ?? (state === "new" ? "" : "unknown"),
      spentToday === null ? "unknown" : formatDollars((cents[index] ?? 0) / 100),
      counts.join(", "),
    ];
  });
  const total = formatDollars(cents.reduce((sum, each) => sum + each) / 100);
  const isPartial = projects.some(({ spentToday }) => spentToday === null);
  const sum = projects.length > 1 ? [["Total", "", "", isPartial ? `${total} or more` : total]] : [];
  return paragraphs(
    table([...rows, ...sum], ["PROJECT", "STATE", "VERDICT", "TODAY", "OTHER AGENTS"]),
    projects
      .flatMap(({ project, home, problem }) =>
        problem ? `${paint("yellow", "!")} ${project ?? home}: ${problem}` : [],
      )
      .join("\n"),
  );
}

export function steeredView(relays: SteeredRelay[], command: "pause" | "resume"): string {
  const lines = relays.flatMap(({ project, home, problem, running, agents }) => {
    const name = paint("bold", project ?? home);
    if (problem) return `${name}: ${paint("red", `not ${command}d`)}. ${problem}`;
    if (!running) return `${name}: not running${command === "resume" ? "; `relaygent start` there starts it" : ""}`;
    const done = agents.filter(({ outcome }) => outcome === "done").map(({ agent }) => agent);
    const rest = agents.flatMap(({ agent, outcome, why }) =>
      why
        ? `  ${agent} ${outcome === "failed" ? `${paint("red", `was not ${command}d`)}: ` : ""}${oneLine(why, 300)}`
        : [],
    );
    return [`${name}: ${done.length ? `${command}d ${done.join(", ")}` : "nothing was changed"}`, ...rest];
  });
  return lines.join("\n") || NONE;
}
