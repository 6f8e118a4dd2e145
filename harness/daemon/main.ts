import { rmSync } from "node:fs";
import type { Server } from "node:http";
import { join } from "node:path";
import { createAdaptorServer } from "@hono/node-server";
import { type Keeper, writeDaemonInfo } from "../home/daemon-info.ts";
import { manifestOf } from "../home/install.ts";
import { type Home, projectOf } from "../home/layout.ts";
import { Secrets } from "../home/secrets.ts";
import { messageOf } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { signal } from "../lib/processes.ts";
import { turns } from "../lib/turns.ts";
import { latch, within } from "../lib/waiting.ts";
import { alertOnQuota } from "../relay/limits/quota.ts";
import { recordDowntime, startHeartbeat } from "../relay/record/uptime.ts";
import type { Runner } from "../relay/runner.ts";
import { originOf } from "../relay/session/live.ts";
import { offerCuriosities } from "../schedule/curiosities.ts";
import { type Database, takeLock } from "../store/database.ts";
import { openLog } from "../store/log.ts";
import { createApp } from "../surfaces/http/app.ts";
import { Guard } from "../surfaces/http/guard.ts";
import { serveUpdates } from "../surfaces/http/upgrade.ts";
import { createMcp } from "../surfaces/mcp/server.ts";
import { Tmux } from "../tmux/tmux.ts";
import type { Context } from "../verbs/verb.ts";
import { openContext, ownerToken } from "./context.ts";
import { listen } from "./listen.ts";
import { leaveIfHomeIsLost } from "./lost-home.ts";
import { notify } from "./notify.ts";
import { followSettings } from "./settings.ts";
import { watchStorage } from "./storage.ts";
import { watchHome } from "./watch.ts";

/** Tells a service manager to start us again. */
const RESTART_STATUS = 75;
/** A command that opened the home while no daemon ran gets this long to finish. */
const LOCK_WAIT_MS = 3000;
/** Time for a reply to leave before the process does. */
const REPLY_MS = 50;
const PART_STOP_MS = 5000;

/** Runs the daemon in this process. Returns false if another has the home. */
export async function runDaemon(root: string, home: Home, keeper: Keeper): Promise<boolean> {
  const lock = takeLock(home.lock, LOCK_WAIT_MS);
  if (!lock) return false;
  try {
    await serve(openContext(root, home), keeper, lock);
    return true;
  } catch (error) {
    await reportFailure(home, error);
    throw error;
  }
}

async function serve(context: Context, keeper: Keeper, lock: Database): Promise<void> {
  const { home, log, alerts, inbox, runners, report } = context;
  process.on("uncaughtException", report).on("unhandledRejection", report);
  const inTurn = turns();
  const tell = (alert: Parameters<typeof notify>[1]): void => {
    inTurn(() => notify(context, alert, context.config.alerts.desktop)).catch(report);
  };
  alerts.on("change", tell);
  context.changes.on("notice", (agent, text) => tell(alerts.keep(`notice:${agent}`, text)));
  watchStorage(context);
  leaveIfHomeIsLost(context);

  const ready = latch<void>();
  const mcp = createMcp(context, manifestOf(context.root).version);
  const guard = new Guard(context, ownerToken(home), ready.promise);
  const app = createApp(context, { guard, mcp, assets: join(import.meta.dirname, "web") });
  const server = createAdaptorServer({ fetch: app.fetch }) as Server;
  serveUpdates(server, context, guard);
  // A session's connection stays open between steps, however long the model thinks.
  server.keepAliveTimeout = 600_000;
  context.url = await listen(server, home, context.config);
  writeDaemonInfo(home, { pid: process.pid, url: context.url, keeper });

  let stopping: Promise<void> | undefined;
  const leave = (status: number): void => {
    lock.close();
    process.exit(status);
  };
  context.daemon = {
    signInCode: (): string => guard.newCode(),
    stop: (): Promise<void> =>
      (stopping ??= windDown(context, keeper).finally(() => {
        setTimeout(() => void context.tmux.shutDown().finally(() => leave(0)), REPLY_MS);
      })),
    restart: (comeBack: boolean): void => void setTimeout(leave, REPLY_MS, comeBack ? RESTART_STATUS : 0),
  };
  process.on("exit", () => context.indexer.stop());
  // In a pane, a signal is a kill like any other: tmux starts the next daemon, and the sessions go on.
  if (keeper !== "tmux") {
    for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => void context.daemon?.stop());
  } else process.once("SIGHUP", () => void (stopping ?? alertIfTmuxIsGone(context, keeper).finally(() => leave(1))));

  log.info(`daemon ${process.pid} listens at ${context.url}`);
  recordDowntime(
    context,
    [...runners.values()].map(({ agent }) => originOf(agent)),
  );
  inbox.on("unread", (agent) => runners.get(agent)?.dispatch({ type: "tick" }));
  context.events.on("added", () => context.indexer.later());
  await watchHome(context);
  const panes = await context.tmux.panes();
  offerCuriosities(runners.get("main") as Runner);
  await Promise.all(Array.from(runners.values(), (runner) => runner.boot(panes)));
  ready.open();
  for (const file of [home.failure, join(home.run, "boots")]) rmSync(file, { force: true });

  context.reminders.start();
  context.exchange.start();
  context.rooms.turns.start();
  followSettings(context);
  context.indexer.later();
  startHeartbeat(context, () => {
    alertOnQuota(context);
    for (const runner of runners.values()) runner.checkSessions();
  });
  for (const chore of [
    context.fleet.start(),
    context.jobs.check(),
    context.reminders.syncTasks(),
    context.kb.commit("Update notes"),
  ]) {
    chore.catch(report);
  }
}

async function windDown(context: Context, keeper: Keeper): Promise<void> {
  const { runners, jobs, kb, report } = context;
  context.log.info("stopping");
  for (const runner of runners.values()) runner.dispatch({ type: "stop" });
  const cancellations = jobs.running().map(({ id }) => jobs.cancel(id, "the relay being stopped").catch(report));
  await Promise.all([...Array.from(runners.values(), (runner) => runner.idle()), ...cancellations]);
  await Promise.all(Object.values(context.parts).map((part) => within(PART_STOP_MS, part.stop().catch(report))));
  await kb.commit("Update notes");
  await context.tmux.stopRespawning();
  writeDaemonInfo(context.home, { pid: null, url: context.url, keeper });
}

/** Our pane has closed. If the whole server is gone, nothing will start another daemon, so the owner must know. */
async function alertIfTmuxIsGone(context: Context, keeper: Keeper): Promise<void> {
  if (await context.tmux.isRunning()) return;
  writeDaemonInfo(context.home, { pid: null, url: context.url, keeper });
  const text = "The relay's tmux server was killed, and the work has stopped. Run `relaygent start`.";
  await notify(context, { key: "daemon", text, raisedAt: Date.now(), clearedAt: null }, context.config.alerts.desktop);
}

/** A daemon that cannot start leaves its reason for `start` and `status`, and tells the owner once. */
async function reportFailure(home: Home, error: unknown): Promise<void> {
  const text = messageOf(error);
  if (readText(home.failure) === text) return;
  const secrets = new Secrets(home.secrets, "");
  const services = { home, cwd: projectOf(home) ?? "", secrets, log: openLog(home.log, secrets) };
  const told = notify(
    services,
    { key: "daemon", text: `The daemon cannot start: ${text}`, raisedAt: Date.now(), clearedAt: null },
    true,
  );
  // On a full disk this fails too, and the owner must still be told.
  try {
    writeAtomic(home.failure, text);
  } finally {
    await told;
  }
}

/** The daemon as tmux runs it. If a daemon outside tmux has the home, this pane has no reason to come back. */
export async function runHosted(root: string, home: Home, otherAnswers: () => Promise<boolean>): Promise<void> {
  // A server on its way out reopens our pane like any other, which would keep it alive and useless for ever.
  if (await new Tmux(home).isExiting()) {
    signal(process.ppid, "SIGKILL");
    process.exit(1);
  }
  if (await runDaemon(root, home, "tmux")) return;
  if (await otherAnswers()) await new Tmux(home).stopRespawning();
  process.exit(1);
}
