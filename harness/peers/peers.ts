import { DEFAULT_CIRCLE, memberOf } from "../fleet/members.ts";
import { HUMAN } from "../fleet/names.ts";
import type { HomeServices } from "../fleet/services.ts";
import { RelayError } from "../lib/errors.ts";
import { oneLine } from "../lib/text.ts";
import { localName } from "../nodes/subjects.ts";
import type { State } from "../relay/lifecycle/agent.ts";
import { percentOf } from "../relay/lifecycle/policy.ts";
import { findGeneration } from "../relay/record/generations.ts";
import type { Runner } from "../relay/runner.ts";
import { shownStateOf } from "../relay/state.ts";

export interface Peer {
  name: string;
  role: "agent" | "service" | "human";
  circle: string;
  /** What it says of itself; until it has, the start of its task. */
  description: string;
  state: State | "present";
  engine: string;
  model: string | null;
  /** The context's fill, in percent. */
  fill: number | null;
  cwd: string;
  branch: string | null;
  openAsks: number;
}

type PeerServices = Pick<HomeServices, "db" | "config" | "inbox" | "intent" | "secrets" | "runners" | "changes">;

/** Who there is, and who may reach whom. */
export class Peers {
  readonly #services: PeerServices;
  /** The agents of other machines, named `name@node`. */
  remote: () => Peer[] = () => [];

  constructor(services: PeerServices) {
    this.#services = services;
  }

  local(): Peer[] {
    return [...this.#services.runners.values()].map((runner) => this.peerOf(runner));
  }

  /** Those of every node. */
  agents(): Peer[] {
    return [...this.local(), ...this.remote()];
  }

  /** All that `from` may reach: its circle and the owner. The owner reaches everyone. */
  reachable(from: string): Peer[] {
    const human: Peer = {
      name: HUMAN,
      role: "human",
      circle: "",
      description: "The owner",
      state: "present",
      engine: "",
      model: null,
      fill: null,
      cwd: "",
      branch: null,
      openAsks: 0,
    };
    return [...this.agents(), human].filter((peer) => this.#reaches(from, peer));
  }

  /** The peer of exactly this name. Nothing is guessed, since a message must not go to another. */
  resolve(from: string, given: string): Peer {
    const name = localName(this.#services.config, given.trim().replace(/^@/, ""));
    const runner = this.#services.runners.get(name);
    const near = runner && this.peerOf(runner);
    if (near && this.#reaches(from, near)) return near;
    const peers = this.reachable(from);
    const exact = peers.find((peer) => peer.name === name);
    const afar = near ? [] : peers.filter((peer) => peer.name.startsWith(`${name}@`));
    if (exact ?? afar.length === 1) return (exact ?? afar[0]) as Peer;
    const names = (afar.length ? afar : peers).map((peer) => peer.name).join(", ");
    const problem =
      name === from
        ? "That is you."
        : near
          ? `${name} is outside your circle.`
          : afar.length
            ? `${name} is ambiguous.`
            : `There is no peer named ${oneLine(given, 60) || '""'}.`;
    throw new RelayError(problem, `You can reach: ${names}.`);
  }

  describe(runner: Runner, description: string): void {
    this.#services.db.remember("description", description, subjectOf(runner));
    this.#services.changes.emit("other");
  }

  circleOf(name: string): string {
    const runner = this.#services.runners.get(name);
    return (runner && memberOf(runner)?.circle) ?? DEFAULT_CIRCLE;
  }

  #reaches(from: string, { name, role, circle }: Peer): boolean {
    return name !== from && (from === HUMAN || role === "human" || circle === this.circleOf(from));
  }

  peerOf(runner: Runner): Peer {
    const { db, inbox, intent, secrets } = this.#services;
    const { agent, services } = runner;
    const member = memberOf(runner);
    return {
      name: agent.name,
      role: member?.service ? "service" : "agent",
      circle: member?.circle ?? DEFAULT_CIRCLE,
      description: secrets.mask(
        db.recall("description", subjectOf(runner)) ??
          oneLine(member?.task ?? intent.text().replace(/^# Intent$|<!--.*?-->/gms, ""), 500),
      ),
      state: shownStateOf(agent).state,
      engine: runner.engine.name,
      model:
        findGeneration(db, agent.name, agent.generation)?.model ?? agent.model ?? services.config.agent.model ?? null,
      fill: percentOf(agent, runner.policy),
      cwd: services.cwd,
      branch: member?.branch ?? null,
      openAsks: inbox.countOpenAsks(agent.name),
    };
  }
}

function subjectOf(runner: Runner): string {
  return String(memberOf(runner)?.id ?? "main");
}
