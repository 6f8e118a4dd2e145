import { EventEmitter } from "node:events";
import { existsSync, mkdirSync, statSync } from "node:fs";
import type { Config } from "../config/schema.ts";
import { Fleet } from "../fleet/fleet.ts";
import { moveReleasedCheckpoints } from "../fleet/released-checkpoints.ts";
import { Watches } from "../github/watches.ts";
import { Goals } from "../goal/goals.ts";
import { Landings } from "../goal/landing/queue.ts";
import { treesOfGoals } from "../goal/records.ts";
import { type Home, realFolder, requireProject } from "../home/layout.ts";
import { newToken, Secrets } from "../home/secrets.ts";
import { Alerts } from "../inbox/alerts.ts";
import { Inbox } from "../inbox/inbox.ts";
import { Questions } from "../inbox/questions.ts";
import { codeOf, messageOf, RelayError } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { UNKILLABLE } from "../lib/processes.ts";
import { Graph } from "../memory/graph.ts";
import { Indexer } from "../memory/indexer.ts";
import { Intent } from "../memory/intent.ts";
import { KnowledgeBase } from "../memory/knowledge-base.ts";
import { recall } from "../memory/recall.ts";
import { removeIndex } from "../memory/search-index.ts";
import { Exchange } from "../peers/exchange.ts";
import { Peers } from "../peers/peers.ts";
import { Router } from "../peers/routing/router.ts";
import { followSandboxSetting } from "../relay/confinement/confinement.ts";
import { findAgent } from "../relay/record/agents.ts";
import { Runner } from "../relay/runner.ts";
import { Rooms } from "../rooms/rooms.ts";
import { Jobs } from "../schedule/jobs.ts";
import { Reminders } from "../schedule/reminders.ts";
import { EventLog } from "../store/events.ts";
import { openLog } from "../store/log.ts";
import { openState } from "../store/state.ts";
import { Tmux } from "../tmux/tmux.ts";
import { agentTools, callVerb } from "../verbs/index.ts";
import { tellAll } from "../verbs/intent.ts";
import type { Context } from "../verbs/verb.ts";
import { Archive } from "../work/archive.ts";
import { folderOfMain } from "../work/main-worktree.ts";
import { Trees } from "../work/trees.ts";
import { agendaOf } from "./agenda.ts";
import { openChat } from "./chat.ts";
import { openHands } from "./hands.ts";
import { openIrc } from "./irc.ts";
import { memberRunner } from "./members.ts";
import { openNodes } from "./nodes.ts";
import { continueAfterLetters } from "./record.ts";
import { openReleases } from "./releases.ts";
import { readSettings } from "./settings.ts";

export function ownerToken(home: Home): string {
  if (!readText(home.token)?.trim()) writeAtomic(home.token, `${newToken()}\n`, { flush: true });
  return readText(home.token)?.trim() ?? "";
}

export function workingFolder(home: Home, { agent }: Config): string {
  const project = existsSync(home.claim) ? requireProject(home) : process.cwd();
  return agent.cwd ? realFolder(agent.cwd, project) : project;
}

/** Builds and connects the parts of a home. Nothing runs until the daemon starts it. The caller holds the lock. */
export function openContext(root: string, home: Home): Context {
  for (const folder of [home.kb, home.logs]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const secrets = new Secrets(home.secrets, ownerToken(home));
  const log = openLog(home.log, secrets);
  const isLost = !existsSync(home.database) && existsSync(home.daemonInfo);
  // The index names events by number, and a new record gives those numbers out again.
  if (isLost) removeIndex(home);
  const db = openState(home);
  continueAfterLetters(db, home);
  const events = new EventLog(db, secrets);
  const inbox = new Inbox(db, events, (name) => findAgent(db, name)?.generation ?? 1);
  const alerts = new Alerts(db, secrets);
  if (isLost) {
    const loss =
      "so the relay goes on from the knowledge base, without its pins, messages, reminders and past spending";
    alerts.raise(
      "database",
      `${home.database} was missing, ${loss}. \`relaygent restore\` brings back a backup. This notice ends at the next stop.`,
    );
  }
  const config = readSettings({ home, alerts, secrets });
  followSandboxSetting({ root, home, config });
  const cwd = folderOfMain(db, workingFolder(home, config));
  const report = (error: unknown): void => {
    if (codeOf(error) === UNKILLABLE) alerts.tell("process", messageOf(error));
    const isStorage =
      (error instanceof RelayError && error.kind === "storage") ||
      /^(ENOSPC|EDQUOT|EFBIG|EROFS)$/.test(codeOf(error) ?? "");
    if (!isStorage || alerts.raise("storage", messageOf(error))) {
      log.error((error as Error | undefined)?.stack ?? messageOf(error));
    }
  };
  const trees = new Trees(home);
  let graph: Graph | undefined;
  const databaseFile = statSync(home.database).ino;
  const core: Omit<
    Context,
    | "reminders"
    | "jobs"
    | "parts"
    | "fleet"
    | "goals"
    | "landings"
    | "peers"
    | "exchange"
    | "router"
    | "watches"
    | "rooms"
  > = {
    root,
    home,
    cwd,
    config,
    url: "",
    db,
    log,
    secrets,
    events,
    inbox,
    alerts,
    report,
    tools: agentTools().map(([name]) => name),
    questions: new Questions(db, inbox, alerts),
    kb: new KnowledgeBase(home.kb, alerts, secrets, () => remoteOf(context.config)),
    intent: new Intent({
      db,
      home,
      alerts,
      events,
      wasWithinReach: (at: number): boolean =>
        context.jobs.couldReachIntent(at) ||
        [...context.runners.values()].some(({ intentGuard }) => intentGuard.covers(at)),
    }),
    trees,
    archive: new Archive({
      db,
      home,
      trees,
      alerts,
      report,
      moveReleased: () => moveReleasedCheckpoints(context),
      ofGoals: () => ({ trees: treesOfGoals(db), start: context.goals.startOf("main").firstGeneration }),
    }),
    indexer: new Indexer({ root, home, events, secrets, report }),
    tmux: new Tmux(home),
    runners: new Map(),
    graph: async (): Promise<Graph> => (graph = await Graph.read(home.kb, graph)),
    changes: new EventEmitter(),
    reloadSettings(): void {
      const fresh = readSettings(context);
      if (JSON.stringify(fresh) === JSON.stringify(context.config)) return;
      context.config = fresh;
      followSandboxSetting(context);
      context.changes.emit("settings");
    },
    callAs: (...call): Promise<unknown> => callVerb(context, ...call),
    isHomeGone: (): boolean =>
      statSync(home.database, { throwIfNoEntry: false })?.ino !== databaseFile || !existsSync(home.lock),
    recall: (text: string): string => recallFor(context, text),
    agenda: (agent: string): string[] => agendaOf(context, agent),
  };
  const context = Object.assign(core, { reminders: new Reminders(core), jobs: new Jobs(core) }) as Context;
  context.changes.setMaxListeners(0);
  context.goals = new Goals(context);
  context.runners.set("main", new Runner(context, "main"));
  context.fleet = new Fleet(context, (member) => memberRunner(context, member));
  context.landings = new Landings(context);
  context.peers = new Peers(context);
  context.exchange = new Exchange(context);
  context.router = new Router(context, context.peers, context.exchange);
  context.watches = new Watches(context);
  context.rooms = new Rooms(context, context.peers);
  context.parts = {
    chat: openChat(context),
    hands: openHands(context),
    irc: openIrc(context),
    nodes: openNodes(context),
    releases: openReleases(context),
  };
  context.intent.on("accepted", (text) =>
    tellAll(context, "intent", "intent", `The intent now reads:\n\n${text.trim()}`),
  );
  return context;
}

/** In a mesh each node's whole history has a branch of its own. */
function remoteOf({ memory, mesh }: Config): { url: string; ref: string } | undefined {
  return memory.remote
    ? { url: memory.remote, ref: mesh.url.length ? `HEAD:refs/heads/nodes/${mesh.node}` : "HEAD" }
    : undefined;
}

/** A message is delivered whatever becomes of the search for it. */
function recallFor(context: Context, text: string): string {
  const { recall_hits: hits, recall_chars: chars } = context.config.memory;
  try {
    return context.indexer.readFresh((index) => recall(context, index, text, hits, chars), "");
  } catch (error) {
    context.report(error);
    return "";
  }
}
