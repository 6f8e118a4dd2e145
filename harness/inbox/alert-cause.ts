const AGENT_KINDS = ["agent", "engine", "fallback", "crowded", "move", "notice", "transcript"] as const;
const GOAL_KINDS = ["criteria", "stagnant", "after"] as const;
const HANDOFF_KINDS = ["arrival", "checkpoint", "letter", "packet", "veto"] as const;
type DaemonKind = "boot" | "config" | "daemon" | "database" | "home" | "process" | "sandbox" | "storage";
type WorkKind =
  "chatter" | "checkpoints" | "discarded" | "landing" | "intent" | "kb" | "question" | "quota" | "report" | "tasks";
type PartKind = "part" | "chat" | "voice" | "mail" | "mesh" | "node" | "routing" | "watch";
type Kind = (typeof AGENT_KINDS | typeof GOAL_KINDS | typeof HANDOFF_KINDS)[number] | DaemonKind | WorkKind | PartKind;

/** An alert's cause as users and their hooks see it: its kind, then its agent if it has one, then its subject. */
export type AlertKey = Kind | `${Kind}:${string}`;

export interface Cause {
  kind: Kind;
  /** The agents of this node that it is about. */
  agents: string[];
  /** Why an agent, on any node, does not work: `finished`, `paused`, the cause of a block and so on. */
  state?: string;
}

/** The one place that reads a key, which is all that the record and other nodes keep of a cause. */
export function causeOf(key: string): Cause {
  const [kind, ...about] = key.split(":") as [Kind, ...string[]];
  if (kind === "chatter") return { kind, agents: about };
  if (kind === "node") return { kind, agents: [], state: causeOf(about.slice(1).join(":")).state };
  const agents = [...AGENT_KINDS, ...GOAL_KINDS, ...HANDOFF_KINDS].some((each) => each === kind)
    ? about.slice(0, 1)
    : [];
  return { kind, agents, state: kind === "agent" ? about[1] : undefined };
}
