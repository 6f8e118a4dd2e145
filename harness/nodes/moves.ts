import { setTimeout as delay } from "node:timers/promises";
import type { Fleet } from "../fleet/fleet.ts";
import type { Inheritance } from "../fleet/inheritance.ts";
import { memberOf } from "../fleet/members.ts";
import type { SpawnRequest } from "../fleet/plan.ts";
import type { HomeServices } from "../fleet/services.ts";
import { messageOf, RelayError } from "../lib/errors.ts";
import { readText } from "../lib/files.ts";
import { git } from "../lib/git.ts";
import { bullets, paragraphs } from "../lib/text.ts";
import { orAfter, until } from "../lib/waiting.ts";
import { workingStatePath } from "../memory/letters.ts";
import { listPins } from "../memory/pins.ts";
import { findGeneration } from "../relay/record/generations.ts";
import { costOf } from "../relay/record/spending.ts";
import type { Runner } from "../relay/runner.ts";
import { packParcel } from "../work/parcel.ts";
import { piecesOf } from "./work-bundle.ts";

const RETRY_MS = 2000;
/** What a handoff may take beyond its own limits, for a slow step or checkpoint. */
const HANDOFF_MARGIN_MS = 15 * 60_000;

type RemoteCall = (node: string, name: string, input: unknown) => Promise<unknown>;

export type MoveServices = Pick<
  HomeServices,
  "home" | "db" | "inbox" | "intent" | "jobs" | "alerts" | "runners" | "changes"
>;

/** From the moment that this is stored, the agent does not run here. It is kept until the other node has answered. */
interface Move {
  agent: string;
  node: string;
  request: SpawnRequest & { key: string; inheritance: Inheritance };
}

/** Hands an agent off to another node. It is ended here before it is started there, so it never runs on both. */
export class Moves {
  readonly #services: MoveServices;
  readonly #fleet: Pick<Fleet, "endAgent">;
  readonly #call: RemoteCall;
  readonly #underWay = new Set<string>();

  constructor(services: MoveServices, fleet: Pick<Fleet, "endAgent">, call: RemoteCall) {
    this.#services = services;
    this.#fleet = fleet;
    this.#call = call;
  }

  /** Completes the moves that a killed daemon had decided. */
  resume(): void {
    for (const move of this.#services.db.recallAll("move").values() as Iterable<Move>) {
      this.#once(move.agent, () => this.#complete(move)).catch((error: unknown) =>
        this.#services.changes.emit("notice", move.agent, messageOf(error)),
      );
    }
  }

  /** Returns the agent's name on the other node. */
  move(runner: Runner, node: string): Promise<string> {
    return this.#once(runner.agent.name, async () => {
      const request = this.#requestFor(runner);
      const offer = async (): Promise<{ name: string; tips: string[] }> =>
        (await this.#call(node, "offer", request)) as { name: string; tips: string[] };
      // Whatever can be refused is found out while the agent still works.
      await Promise.all([offer(), packParcel(runner.services)]);
      const wasPaused = !!runner.agent.pause;
      let move: Move;
      try {
        const letter = await this.#takeLetter(runner, node);
        const { name, tips } = await offer();
        const { checkpoint, pack } = await packParcel(runner.services, tips);
        for (const piece of piecesOf(pack)) {
          await this.#call(node, "piece", { checkpoint, ...piece });
        }
        const folder = await git(runner.services.cwd, ["rev-parse", "--show-prefix"]);
        if (runner.agent.current || !runner.agent.pause) {
          throw new RelayError(`${runner.agent.name} was resumed meanwhile, so it stays.`);
        }
        const workingState = readText(workingStatePath(this.#services.home, runner.agent.name)) ?? "";
        const arrival = { name, key: `move:${checkpoint}`, inheritance: { letter, workingState, checkpoint, folder } };
        move = { agent: runner.agent.name, node, request: { ...request, ...arrival } };
      } catch (error) {
        if (!wasPaused && runner.agent.pause) runner.dispatch({ type: "resume" });
        throw error;
      }
      this.#services.db.durably(() => this.#services.db.remember("move", move, move.agent));
      return this.#complete(move);
    });
  }

  #requestFor(runner: Runner): SpawnRequest {
    const { db, intent, jobs } = this.#services;
    const member = memberOf(runner);
    const { name } = runner.agent;
    if (jobs.running().some(({ agent }) => agent === name)) {
      throw new RelayError(`${name} has a job running, which cannot travel.`, "Wait for it, or cancel it.");
    }
    const pins = listPins(db).map(({ text }) => text);
    const prompt = paragraphs(member?.task ?? intent.text(), pins.length > 0 && `The owner pinned:\n${bullets(pins)}`);
    const spent = costOf(db, { since: member?.spawnedAt ?? 0, agents: [name] });
    return {
      name,
      prompt,
      circle: member?.circle,
      service: member?.service,
      readOnly: member?.readOnly,
      profile: member?.profile ?? undefined,
      doneWhen: member?.doneWhen,
      budget: member?.budget ? Math.max(0.01, member.budget - spent) : undefined,
      time: member?.deadline ? `${Math.max(1000, member.deadline - Date.now())}ms` : undefined,
    };
  }

  /** A paused agent hands off to no successor. */
  async #takeLetter(runner: Runner, node: string): Promise<string> {
    const { name, generation } = runner.agent;
    runner.dispatch({ type: "pause", pause: { by: "owner", reason: `moving to ${node}` } });
    runner.dispatch({
      type: "handoff",
      reason: "owner",
      note: `Your successor goes on at another machine, ${node}, with the project's files as you leave them.`,
    });
    const late = orAfter(
      new AbortController().signal,
      runner.policy.letterMs + runner.policy.drainMs + HANDOFF_MARGIN_MS,
    );
    await until(runner, "change", late, () => !runner.agent.handoff || runner.agent.stopped || undefined).catch(() => {
      throw new RelayError(`The handoff of ${name} did not end in time, so it stays.`, "See `relaygent status`.");
    });
    const letter = runner.agent.generation > generation && findGeneration(this.#services.db, name, generation)?.letter;
    if (letter) return letter;
    throw new RelayError(`The handoff of ${name} was called off, so it stays.`, "`relaygent alerts` says why.");
  }

  async #complete({ agent, node, request }: Move): Promise<string> {
    const { db, inbox, runners, alerts } = this.#services;
    const runner = runners.get(agent);
    const there = `${request.name}@${node}`;
    const forget = (): void => {
      db.remember("move", undefined, agent);
      alerts.clear(`move:${agent}`);
    };
    for (; ; await delay(RETRY_MS, undefined, { ref: false })) {
      try {
        await this.#call(node, "arrive", request);
        break;
      } catch (error) {
        if (error instanceof RelayError && error.kind !== "down") {
          // The other node has said that it started nothing.
          forget();
          runner?.dispatch({ type: "resume" });
          throw new RelayError(`${agent} could not move, and goes on here. ${error.message}`);
        }
        const held = `${agent} is held until ${node} says whether it has arrived.`;
        alerts.raise(`move:${agent}`, `${held} ${messageOf(error)}`);
      }
    }
    db.durably(() => {
      for (const { id, sender, source, body, owed } of inbox.waiting(agent, { held: true })) {
        const post = { agent: there, sender, source: source ?? undefined, body, owed: !!owed, key: `moved:${id}` };
        const passed = inbox.post(post);
        inbox.supersedeOne(id, `it went on to ${there} as message ${passed.id}`);
      }
      if (agent === "main") db.remember("moved", there, agent);
    });
    if (runner && agent !== "main") await this.#fleet.endAgent(runner, `moved to ${there}`);
    forget();
    return there;
  }

  async #once(agent: string, work: () => Promise<string>): Promise<string> {
    if (this.#underWay.has(agent)) throw new RelayError(`${agent} is already moving.`);
    this.#underWay.add(agent);
    return work().finally(() => this.#underWay.delete(agent));
  }
}
