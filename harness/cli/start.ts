import { chmodSync, existsSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { DEFAULT_DAILY_DOLLARS } from "../config/defaults.ts";
import { setSetting } from "../config/edit.ts";
import { writeSchema } from "../config/json-schema.ts";
import { loadConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { hostDaemon } from "../daemon/host.ts";
import { listen } from "../daemon/listen.ts";
import { readDaemonInfo } from "../home/daemon-info.ts";
import { assertBelongs, claimHome, type Home, projectOf, realFolder } from "../home/layout.ts";
import { misuse, RelayError } from "../lib/errors.ts";
import { isInside, readText } from "../lib/files.ts";
import { tail } from "../lib/text.ts";
import { createKnowledgeBase } from "../memory/knowledge-base.ts";
import { gapsOfSandbox, obstacleToSandbox } from "../sandbox/examine.ts";
import { takeLock } from "../store/database.ts";
import { Tmux } from "../tmux/tmux.ts";
import type { AgentStatus, Status } from "../verbs/status.ts";
import { attach } from "./attach.ts";
import { prerequisites } from "./checks.ts";
import { Client, requireOwner } from "./client.ts";
import { hasTerms } from "./commands/goal.ts";
import { type Addition, chooseGoal, criteriaAdvice, setGoal } from "./goal.ts";
import type { Kit } from "./kit.ts";
import { projectHome } from "./locate.ts";
import { note } from "./output.ts";
import { inTurn } from "./turn.ts";
import { statusView } from "./views/relay.ts";

const DAEMON_MS = 30_000;
/** Longer than the slowest stop. */
const LEAVING_MS = 60_000;
const STARTING_LOOKS = 120;
/** The goal's first checks come before the first request, and may take too long to wait for. */
const CHECKING_MS = 10_000;
/** A missing login shows this soon after the first prompt. */
const FIRST_REQUEST_MS = 600;

export interface StartOptions extends Addition {
  foreground?: boolean;
  irc: boolean;
  worktree?: boolean;
  sandbox?: boolean;
}

export async function start(kit: Kit, folder: string | undefined, options: StartOptions): Promise<void> {
  requireOwner("start");
  if (options.goal?.trim() === "") {
    throw misuse("The goal is empty.", "Write one, or leave out --goal.");
  }
  const given = folder ?? kit.options.project;
  if (given && realFolder(given) !== realFolder(kit.options.project ?? given)) {
    throw misuse("The folder and --project differ.", "Give one of them.");
  }
  const { home, project: guessed } = projectHome(given);
  const client = new Client(kit.root, home);
  await client.upgradeDaemon();
  const isRunning = async (): Promise<boolean> => {
    const status = await runningDaemon(client);
    if (status) await joinRunning(kit, client, status, options);
    return !!status;
  };
  if (existsSync(home.run) && (await inTurn(home, isRunning))) return;

  const config = loadConfig(home.config);
  const cwd = realFolder(config.agent.cwd ?? ".", guessed);
  const project = given || projectOf(home) || isInside(guessed, cwd) ? guessed : cwd;
  if (!isInside(project, cwd)) {
    throw new RelayError(
      `agent.cwd in ${home.config} is ${cwd}, outside the project ${project}.`,
      "Correct or remove it.",
    );
  }
  assertBelongs(home, project);
  const failure = (await prerequisites(config, cwd)).find(({ level }) => level === "fail");
  if (failure) throw new RelayError(failure.text);
  const confines = !!options.sandbox || config.agent.sandbox;
  const obstacle = confines && (await obstacleToSandbox(kit.root, home));
  if (obstacle) throw new RelayError(`${obstacle} Nothing was started.`);
  if (!existsSync(home.run)) {
    await checkPort(home, config).catch((error: unknown) => existsSync(home.run) || Promise.reject(error as Error));
  }
  const { foreground: _foreground, irc: _irc, sandbox, worktree, ...asked } = options;
  const addition = await chooseGoal(client, config, asked);

  claimHome(home, project);
  // Of two starts at one instant, the second waits here and then finds the first one's daemon.
  const started = await inTurn(home, async () => {
    if (await isRunning()) return false;
    await checkPort(home, config);
    if (sandbox) setSetting(home.config, "agent.sandbox", "true");
    if (confines && !loadConfig(home.config).agent.sandbox) {
      throw new RelayError("RELAYGENT_AGENT__SANDBOX turns the sandbox off.", "Unset it.");
    }
    if (existsSync(home.config)) chmodSync(home.config, 0o600);
    writeSchema(home);
    await setGoal(client, addition);
    createKnowledgeBase(home.kb, join(kit.root, "kb-template"));
    if (worktree) await client.call("use_worktree", {});
    rmSync(home.failure, { force: true });
    // The daemon inherits this, and so does each that tmux starts in its place.
    if (!options.irc) process.env.RELAYGENT_IRC__ENABLED = "false";
    if (options.foreground) await (await import("../daemon/main.ts")).runDaemon(kit.root, home, "terminal");
    else await hostDaemon(kit.root, home);
    await daemonOf(client).catch(async (error: unknown) => {
      await giveUp(home);
      throw error;
    });
    return true;
  });
  if (!started) return;
  await seeItRun(client, !options.foreground && !kit.options.json);
  const status = await client.call("status", {});
  await kit.print(
    status,
    (shown) =>
      `${statusView(shown)}\n\n${confines ? `The sandbox is on. ${gapsOfSandbox()}\n` : ""}${worktreeLine(shown)}${defaultBudgetLine(config, shown)}${criteriaAdvice(shown, home)}\nNext: relaygent open, status, goal, wait, attach, send TEXT or stop.`,
  );
  if (status.agents[0]?.cause === "start" && !options.foreground) process.exitCode = 1;
}

function worktreeLine({ agents: [main] }: Status): string {
  if (!main?.branch) return "";
  return `main works on the branch ${main.branch}, in ${main.cwd}\n\`relaygent land main\` brings its work to yours.\n`;
}

function defaultBudgetLine({ budget }: Config, { quota }: Status): string {
  if (budget.daily !== undefined) return "";
  const what = quota.length ? "Spending outside your subscription's quota" : "Spending";
  return `${what} stops at $${DEFAULT_DAILY_DOLLARS} a day; \`relaygent config set budget.daily off\` lifts that.\n`;
}

/** The status of a daemon that is there to stay, or undefined once the home is free. One that is stopping is waited out. */
async function runningDaemon(client: Client): Promise<Status | undefined> {
  const { home } = client;
  for (const since = Date.now(); Date.now() - since < LEAVING_MS; await delay(25)) {
    const status = (await client.ask("status", {}))?.result;
    const info = readDaemonInfo(home);
    if (status && info?.pid && !info.stopping) return status;
    const lock = takeLock(home.lock, 0);
    lock?.close();
    if (!lock) continue;
    // A tmux server on its way out takes no new pane.
    for (let looks = 0; info && looks < 40 && (await new Tmux(home).isExiting()); looks++) await delay(25);
    return undefined;
  }
  throw new RelayError("Something holds the home and does not answer.", `See ${home.log}, and run \`relaygent stop\`.`);
}

/** A running relay takes a goal. What it cannot take is refused before anything changes. */
async function joinRunning(
  kit: Kit,
  client: Client,
  status: Status,
  { foreground, irc, worktree, sandbox, ...addition }: StartOptions,
): Promise<void> {
  const unmet =
    (foreground && "--foreground") ||
    (sandbox && !status.agents[0]?.confined && "--sandbox") ||
    (worktree && !status.agents[0]?.branch && "--worktree") ||
    (!irc && status.parts.some(({ name }) => name === "IRC") && "--no-irc");
  if (unmet) {
    throw new RelayError(`The relay is already running, so ${unmet} cannot apply.`, "Run `relaygent stop` first.");
  }
  const added = (addition.goal || hasTerms(addition)) && (await client.call("add_goal", addition));
  note(`The relay is already running; ${added ? `the goal is in force, in ${added.path}` : "nothing was changed."}`);
  await kit.print(added ? await client.call("status", {}) : status, statusView);
}

/** Waits for a daemon other than `former` to answer. */
export async function daemonOf(client: Client, former?: number): Promise<Status> {
  const { home } = client;
  for (const since = Date.now(); Date.now() - since < DAEMON_MS; await delay(25)) {
    const status = (await client.ask("status", {}))?.result;
    if (status && status.daemon?.pid !== former) return status;
    const failure = readText(home.failure);
    if (failure) throw new RelayError(failure);
  }
  throw new RelayError(
    "The daemon did not start.",
    tail(readText(join(home.logs, "crash.log")) ?? "", 500) || `See ${home.log}.`,
  );
}

/** Waits until the agent runs or is blocked. At a terminal, the person answers Claude Code's own dialogs. */
async function seeItRun(client: Client, mayAttach: boolean): Promise<void> {
  const next = ({ state, cause, generation }: AgentStatus, timeoutMs = 1000): Promise<AgentStatus> =>
    client.call("watch", { state, cause, generation, timeoutMs });
  const settled = async (): Promise<AgentStatus> => {
    let [agent] = (await client.call("status", {})).agents as [AgentStatus];
    // One that takes longer is shown as it is, and the daemon alerts if it stays so.
    const since = Date.now();
    const isEarly = ({ state, reason, context }: AgentStatus): boolean =>
      state === "starting" || (state === "working" && !!reason && !context.tokens && Date.now() - since < CHECKING_MS);
    for (let looks = 0; isEarly(agent) && looks < STARTING_LOOKS; looks++) agent = await next(agent);
    return agent.state === "working" ? next(agent, FIRST_REQUEST_MS) : agent;
  };
  const agent = await settled();
  const needsPerson = ({ cause }: AgentStatus): boolean => cause === "dialog" || cause === "login";
  if (!needsPerson(agent) || !mayAttach || !process.stdin.isTTY || !process.stdout.isTTY) return;
  note(
    agent.cause === "login"
      ? "The agent needs a login: sign in (/login), and detach when it is done."
      : "The agent's CLI has a question for you first.",
  );
  await attach(client, undefined, async (left) => {
    for (let now = agent; !left.aborted && now.cause === agent.cause; ) now = await next(now);
  });
  if (agent.cause === "login") await client.call("resume", {});
  await settled();
}

async function checkPort(home: Home, config: Config): Promise<void> {
  const probe = createServer();
  await listen(probe, home, config);
  await new Promise((resolve) => probe.close(resolve));
}

/** Leaves nothing of a start that failed, unless sessions of an earlier daemon are still there. */
async function giveUp(home: Home): Promise<void> {
  const tmux = new Tmux(home);
  if ((await tmux.panes()).every(({ group }) => group === "daemon")) await tmux.shutDown();
}
