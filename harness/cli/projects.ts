import { existsSync } from "node:fs";
import { probe } from "../daemon/probe.ts";
import { readDaemonInfo } from "../home/daemon-info.ts";
import { knownHomes } from "../home/known-homes.ts";
import { type Home, requireProject } from "../home/layout.ts";
import { messageOf, misuse, RelayError } from "../lib/errors.ts";
import { isAlive } from "../lib/processes.ts";
import { within } from "../lib/waiting.ts";
import { goalOf } from "../verbs/goal-words.ts";
import { Client, requireOwner } from "./client.ts";
import type { Kit } from "./kit.ts";
import { type Project, projectsView, type Relay, type SteeredRelay, steeredView } from "./views/projects.ts";

/** Longer than the wait for a killed daemon's successor. */
const ANSWER_MS = 6000;
/** Long enough for a frozen daemon to be replaced. */
const STEER_MS = 45_000;

export async function projects(kit: Kit): Promise<void> {
  const homes = homesFor(kit, "projects");
  // A stopped relay is read in this process, which would hold up the answers of the others.
  const running = await Promise.all(homes.filter(isRunning).map((home) => look(kit, home)));
  const stopped: Project[] = [];
  for (const home of homes) if (!running.some((each) => each.home === home.root)) stopped.push(await look(kit, home));
  await kit.print(inOrder([...running, ...stopped]), projectsView);
  leave(0);
}

export async function steerAll(kit: Kit, command: "pause" | "resume"): Promise<void> {
  const relays = await Promise.all(homesFor(kit, `${command} --all`).map((home) => steer(kit, home, command)));
  await kit.print(inOrder(relays), (all) => steeredView(all, command));
  leave(Number(relays.some(({ problem, agents }) => problem || agents.some(({ outcome }) => outcome === "failed"))));
}

async function look(kit: Kit, home: Home): Promise<Project> {
  const relay = relayAt(home);
  const unknown = { ...relay, verdict: null, spentToday: null, agents: null };
  try {
    const info = readDaemonInfo(home);
    if (!relay.project) return { ...unknown, state: "damaged" };
    // Opening the home would make a database.
    if (!existsSync(home.database) && !isRunning(home)) {
      if (info) throw new RelayError(`${home.database} is missing.`, "`relaygent restore` brings back a backup.");
      return { ...unknown, state: "new", spentToday: 0 };
    }
    const isFrozen = info && isRunning(home) && (await probe(info.url)) === "silent";
    const figures = isFrozen ? undefined : await within(ANSWER_MS, figuresOf(new Client(kit.root, home)));
    if (figures) return { ...relay, ...figures };
    const problem = "Its daemon does not answer. `relaygent status` there revives it.";
    return { ...unknown, state: "unresponsive", problem };
  } catch (error) {
    return { ...unknown, state: "damaged", problem: messageOf(error) };
  }
}

async function figuresOf(client: Client): Promise<Omit<Project, keyof Relay>> {
  const { agents } = await client.call("status", {});
  const { total } = await client.call("usage", { since: `${Date.now() - new Date().setHours(0, 0, 0, 0)}ms` });
  const [main] = agents;
  return {
    state: main?.state ?? "stopped",
    verdict: (main && goalOf(main)?.verdict) ?? null,
    spentToday: total.cost,
    agents: agents.map(({ name, state }) => ({ name, state })),
  };
}

async function steer(kit: Kit, home: Home, command: "pause" | "resume"): Promise<SteeredRelay> {
  const relay = { ...relayAt(home), problem: null, running: true, agents: [] };
  try {
    // Only a clean stop takes the pid away. After a crash the sessions may be working on.
    if (!readDaemonInfo(home)?.pid) return { ...relay, running: false };
    const agents = await within(STEER_MS, new Client(kit.root, home).call(`${command}_all`, {}));
    return agents ? { ...relay, agents } : { ...relay, problem: "Its daemon does not answer." };
  } catch (error) {
    const kind = error instanceof RelayError ? error.kind : undefined;
    const problem =
      kind === "unknown"
        ? "Its daemon is of an older release. Run `relaygent restart` there."
        : kind === "down"
          ? "Its daemon has died, and its sessions may be running. Run `relaygent start` or `relaygent stop` there."
          : messageOf(error);
    return { ...relay, problem };
  }
}

function homesFor(kit: Kit, command: string): Home[] {
  requireOwner(command);
  if (kit.options.project) throw misuse(`${command} is about every relay, so it takes no --project.`);
  return knownHomes();
}

function relayAt(home: Home): Relay {
  try {
    const project = requireProject(home);
    return { home: home.root, project, problem: existsSync(project) ? null : "The project's folder is gone." };
  } catch (error) {
    return { home: home.root, project: null, problem: messageOf(error) };
  }
}

function isRunning(home: Home): boolean {
  try {
    const pid = readDaemonInfo(home)?.pid;
    return !!pid && isAlive(pid);
  } catch {
    // `look` meets the same failure, and shows it.
    return false;
  }
}

function inOrder<Each extends Relay>(relays: Each[]): Each[] {
  return relays.sort((a, b) => ((a.project ?? a.home) < (b.project ?? b.home) ? -1 : 1));
}

/** A call that was given up on would keep the process alive. */
function leave(code: number): void {
  process.stdout.write("", () => process.exit(code));
}
