import { execa } from "execa";
import { type Keeper, writeDaemonInfo } from "../home/daemon-info.ts";
import type { Context } from "../verbs/verb.ts";
import { notify } from "./notify.ts";
import { serviceName } from "./service-files.ts";

const ENDING = ["SIGINT", "SIGTERM", "SIGHUP"];

interface Exits {
  /** Whether the relay is being stopped already. */
  isStopping(): boolean;
  /** Ends this process alone, so that its keeper starts another. */
  leave(): void;
}

/** A signal stops the relay only where somebody meant that. Otherwise the next daemon adopts the sessions. */
export function handleSignals(context: Context, keeper: Keeper, { isStopping, leave }: Exits): void {
  const stop = (): void => void context.daemon?.stop();
  const underService = async (): Promise<void> => {
    const isMeant = await isUnitBeingStopped(context);
    if (isStopping()) return;
    if (!isMeant) return leave();
    const text = "systemd is stopping the relay: by `systemctl stop`, at a shutdown, or at a logout without lingering.";
    context.alerts.tell("daemon", text);
    stop();
  };
  // In a pane, the other signals are kills like any other.
  if (keeper === "tmux") process.once("SIGHUP", () => void (isStopping() || alertIfTmuxIsGone(context).finally(leave)));
  else for (const name of ENDING) process.on(name, keeper === "terminal" ? stop : () => void underService());
}

/** A restart and a stop send the same signal, and only systemd's job tells them apart. launchd has nothing to ask. */
async function isUnitBeingStopped({ home }: Context): Promise<boolean> {
  const args = ["--user", "list-jobs", "--no-legend", "--full", `${serviceName(home.root)}.service`];
  const { stdout } = await execa("systemctl", args, { reject: false, timeout: 5000, stdin: "ignore" });
  return /\.service +stop /.test(stdout);
}

/** Our pane has closed. If the whole server is gone, nothing will start another daemon, so the owner must know. */
async function alertIfTmuxIsGone(context: Context): Promise<void> {
  if (await context.tmux.isRunning()) return;
  writeDaemonInfo(context.home, { pid: null, url: context.url, keeper: "tmux" });
  const text = "The relay's tmux server was killed, and the work has stopped. Run `relaygent start`.";
  await notify(context, { key: "daemon", text, raisedAt: Date.now(), clearedAt: null }, context.config.alerts.desktop);
}
