import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { hostDaemon } from "../daemon/host.ts";
import { selfScript } from "../daemon/self-script.ts";
import { serviceFor } from "../daemon/service-files.ts";
import { readDaemonInfo } from "../home/daemon-info.ts";
import type { Home } from "../home/layout.ts";
import { RelayError } from "../lib/errors.ts";
import { writeAtomic } from "../lib/files.ts";
import { oneLine } from "../lib/text.ts";

import { Tmux } from "../tmux/tmux.ts";
import { requireOwner } from "./client.ts";
import type { Kit } from "./kit.ts";
import { type ServiceEnvironment, serviceEnvironment } from "./service-environment.ts";
import { settleLogin } from "./service-login.ts";
import { daemonOf } from "./start.ts";
import { dismiss } from "./stop.ts";

export async function install(kit: Kit): Promise<void> {
  requireOwner("service");
  const client = kit.client();
  const { home } = client;
  if (!existsSync(home.intent)) {
    throw new RelayError("The relay has not been started here yet.", "Run `relaygent start` first.");
  }
  await client.upgradeDaemon();
  const login = await settleLogin();
  if (login.level === "fail") throw new RelayError(login.text, "Nothing was changed.");
  const script = scriptOf(home);
  const { file, content, enable, disable } = serviceFor(home.root, script);
  let environment: ServiceEnvironment;
  const installed = existsSync(file);
  writeAtomic(file, content);
  const running = (await client.ask("status", {})) && readDaemonInfo(home)?.keeper;
  let former: number | undefined;
  try {
    // launchd refuses to load a job that it still has, as it does after a `stop`.
    if (installed && running !== "service") await unload(disable);
    for (const command of enable.slice(0, -1)) await manage(command);
    environment = serviceEnvironment(await new Tmux(home).environment(), { ...process.env, RELAYGENT_HOME: home.root });
    // The pause keeps a daemon that cannot start from being started again at once.
    const run = `[ ! -e "$RELAYGENT_HOME/run/failure" ] || sleep 10\nexec ${selfScript(kit.root, home, "internal", "service", home.root)}`;
    writeAtomic(script, `${[...environment.lines, run].join("\n")}\n`);
    if (running && running !== "service") {
      await new Tmux(home).stopRespawning();
      former = await dismiss(client);
    }
    if (running !== "service" || !installed) await manage(enable.at(-1) ?? []);
  } catch (error) {
    if (!installed) for (const path of [file, script]) rmSync(path, { force: true });
    if (former) await hostDaemon(kit.root, home);
    throw error;
  }
  await daemonOf(client, former);
  const { leftOut, warning } = environment;
  const report = [
    `Installed ${file}, and the relay now runs under it.`,
    login.text,
    `The relay's environment and this shell's are kept in ${script}`,
    leftOut.length > 0 && `Left out, as belonging to one terminal or login: ${leftOut.join(", ")}`,
    warning,
  ];
  await kit.print({ file, script, leftOut }, () => report.filter(Boolean).join("\n"));
}

export async function uninstall(kit: Kit): Promise<void> {
  requireOwner("service");
  const client = kit.client();
  const { home } = client;
  const { file } = serviceFor(home.root, scriptOf(home));
  if (!existsSync(file)) return kit.print({ removed: null }, () => "No service is installed for this project.");
  const wasRunning = !!(await client.ask("status", {})) && readDaemonInfo(home)?.keeper === "service";
  if (wasRunning) {
    // A clean exit is not restarted by the service manager, and leaves the sessions to a daemon in tmux.
    const former = await dismiss(client, { comeBack: false });
    await hostDaemon(kit.root, home);
    await daemonOf(client, former);
  }
  await removeService(home);
  await kit.print(
    { removed: file },
    () => `Removed ${file}.${wasRunning ? " The relay goes on running until you stop it." : ""}`,
  );
}

export async function removeService(home: Home): Promise<void> {
  const { file, disable } = serviceFor(home.root, scriptOf(home));
  if (!existsSync(file)) return;
  await unload(disable);
  for (const path of [file, scriptOf(home)]) rmSync(path, { force: true });
}

async function unload(commands: string[][]): Promise<void> {
  for (const command of commands) await manage(command).catch(() => undefined);
}

function scriptOf(home: Home): string {
  return join(home.run, "service.sh");
}

async function manage([program = "", ...args]: string[]): Promise<void> {
  const { failed, stderr, code } = await execa(program, args, { reject: false, timeout: 30_000 });
  if (!failed) return;
  const remedy = "Without a service manager, run `relaygent start` after a reboot.";
  throw new RelayError(`\`${[program, ...args].join(" ")}\` failed: ${oneLine(stderr || (code ?? ""), 200)}.`, remedy);
}
