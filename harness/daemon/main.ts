import { rmSync } from "node:fs";
import type { Server } from "node:http";
import { join } from "node:path";
import { createAdaptorServer } from "@hono/node-server";
import { type DaemonInfo, type Keeper, writeDaemonInfo } from "../home/daemon-info.ts";
import { BUILD, manifestOf } from "../home/install.ts";
import { noteHome } from "../home/known-homes.ts";
import { type Home, requireProject } from "../home/layout.ts";
import { messageOf, RelayError } from "../lib/errors.ts";
import { birthOf, signal } from "../lib/processes.ts";
import { honourProxy } from "../lib/proxy.ts";
import { turns } from "../lib/turns.ts";
import { latch, within } from "../lib/waiting.ts";
import { alertOnQuota } from "../relay/limits/quota.ts";
import { recordDowntime, startHeartbeat } from "../relay/record/uptime.ts";
import type { Runner } from "../relay/runner.ts";
import { originOf } from "../relay/session/live.ts";
import { offerCuriosities } from "../schedule/curiosities.ts";
import { type Database, takeLock } from "../store/database.ts";
import type { Origin } from "../store/events.ts";
import { MIGRATIONS } from "../store/migrations/index.ts";
import { createApp } from "../surfaces/http/app.ts";
import { Guard } from "../surfaces/http/guard.ts";
import { serveUpdates } from "../surfaces/http/upgrade.ts";
import { createMcp } from "../surfaces/mcp/server.ts";
import { Tmux } from "../tmux/tmux.ts";
import type { Context } from "../verbs/verb.ts";
import { openContext, ownerToken } from "./context.ts";
import { reportFailure } from "./failure.ts";
import { listen } from "./listen.ts";
import { leaveIfHomeIsLost } from "./lost-home.ts";
import { tendMac } from "./mac.ts";
import { notify } from "./notify.ts";
import { followSettings } from "./settings.ts";
import { handleSignals } from "./signals.ts";
import { watchStorage } from "./storage.ts";
import { mendAccess, tellOfRecovery } from "./upkeep.ts";
import { watchHome } from "./watch.ts";
import { startWatchdog } from "./watchdog.ts";
import { windDown } from "./wind-down.ts";

/** Tells a service manager to start us again. */
const RESTART_STATUS = 75;
/** A command that opened the home while no daemon ran gets this long to finish. */
const LOCK_WAIT_MS = 3000;
/** Time for a reply to leave before the process does. */
const REPLY_MS = 50;
const BOOT_MS = 60_000;
const MEND_MS = 15_000;

/** Runs the daemon in this process. Returns false if another has the home. */
export async function runDaemon(root: string, home: Home, keeper: Keeper): Promise<boolean> {
  const lock = takeLock(home.lock, LOCK_WAIT_MS);
  if (!lock) return false;
  try {
    requireProject(home);
    await honourProxy();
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
  for (const alert of alerts.open()) {
    if (alert.key === "database" && alert.raisedAt >= performance.timeOrigin) tell(alert);
  }
  watchStorage(context);
  leaveIfHomeIsLost(context);

  const ready = latch<void>();
  const mcp = createMcp(context, manifestOf(context.root).version);
  const token = ownerToken(home);
  const guard = new Guard(context, token, ready.promise);
  const app = createApp(context, { guard, mcp, assets: join(import.meta.dirname, "web") });
  const server = createAdaptorServer({ fetch: app.fetch }) as Server;
  serveUpdates(server, context, guard);
  // A session's connection stays open between steps, however long the model thinks.
  server.keepAliveTimeout = 600_000;
  context.url = await listen(server, home, context.config);
  const info = {
    pid: process.pid,
    birth: birthOf(process.pid),
    url: context.url,
    keeper,
    build: BUILD,
    format: MIGRATIONS.length,
  };
  writeDaemonInfo(home, info);
  try {
    noteHome(home);
  } catch (error) {
    log.warn(`\`relaygent projects\` will not find this home: ${messageOf(error)}`);
  }
  const endWatchdog = startWatchdog(context);
  setInterval(() => mendAccess(home, info, token), MEND_MS).unref();

  let stopping: Promise<void> | undefined;
  const leave = (status: number): void => {
    lock.close();
    process.exit(status);
  };
  const announce = (now: DaemonInfo): void => {
    try {
      writeDaemonInfo(home, now);
    } catch (error) {
      // A full disk must not keep the relay running.
      report(error);
    }
  };
  const stop = async (): Promise<void> => {
    announce({ ...info, stopping: true });
    await windDown(context);
    endWatchdog();
    await context.tmux.stopRespawning();
    announce({ pid: null, url: context.url, keeper });
  };
  context.daemon = {
    signInCode: (): string => guard.newCode(),
    stop: (): Promise<void> =>
      (stopping ??= stop().finally(() => {
        setTimeout(() => void context.tmux.shutDown().finally(() => leave(0)), REPLY_MS);
      })),
    restart(comeBack: boolean): void {
      if (stopping) throw new RelayError("The relay is being stopped.", "Run `relaygent start`.");
      setTimeout(() => {
        if (!stopping) leave(comeBack ? RESTART_STATUS : 0);
      }, REPLY_MS);
    },
  };
  process.on("exit", () => context.indexer.stop());
  handleSignals(context, keeper, { isStopping: () => !!stopping, leave: () => leave(RESTART_STATUS) });

  log.info(`daemon ${process.pid} listens at ${context.url}`);
  const origins = (): Origin[] => Array.from(runners.values(), ({ agent }) => originOf(agent));
  recordDowntime(context, origins());
  const beatOnMac = tendMac(context);
  inbox.on("unread", (agent) => runners.get(agent)?.dispatch({ type: "tick" }));
  context.events.on("added", () => context.indexer.later());
  await watchHome(context);
  offerCuriosities(runners.get("main") as Runner);
  await context.goals.endChecks().catch(report);
  await context.landings.recover().catch(report);
  await adoptSessions(context);
  ready.open();
  tellOfRecovery(context);
  for (const file of [home.failure, join(home.run, "boots")]) rmSync(file, { force: true });

  context.reminders.start();
  context.exchange.start();
  context.rooms.turns.start();
  followSettings(context);
  context.indexer.later();
  startHeartbeat(context, origins, () => {
    beatOnMac();
    alertOnQuota(context);
    for (const runner of runners.values()) runner.checkSessions();
  });
  for (const chore of [
    context.fleet.start().then(() => {
      context.goals.start();
      context.landings.start();
    }),
    context.archive.ready(),
    context.jobs.check(),
    context.reminders.syncTasks(),
    context.kb.commit("Update notes"),
  ]) {
    chore.catch(report);
  }
}

/** Adopts the sessions. If that hangs, the owner is told and commands are let in, so that `stop` is heard. */
async function adoptSessions({ runners, tmux, alerts, report }: Context): Promise<void> {
  const panes = await tmux.panes();
  const booted = Promise.all(Array.from(runners.values(), (runner) => runner.boot(panes)));
  if (!(await within(BOOT_MS, booted))) {
    alerts.raise(
      "boot",
      "The daemon has not taken over its sessions after a minute. See `relaygent logs`, then `relaygent stop` and `start`.",
    );
  }
  booted.then(() => alerts.clear("boot"), report);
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
