import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { VARIABLES } from "../config/chat.ts";
import { daemonCommand, hostDaemon } from "../daemon/host.ts";
import { DESCRIPTIONS } from "../engines/list.ts";
import { readDaemonInfo } from "../home/daemon-info.ts";
import type { Home } from "../home/layout.ts";
import { RelayError } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { oneLine } from "../lib/text.ts";
import { exports } from "../tmux/script.ts";
import { Tmux } from "../tmux/tmux.ts";
import { requireOwner } from "./client.ts";
import type { Kit } from "./kit.ts";
import { serviceFor } from "./service-files.ts";
import { daemonOf } from "./start.ts";
import { dismiss } from "./stop.ts";

/** A service starts with next to no environment, so it is given what decides how the engines run and sign in. */
const KEPT = [
  /^(PATH|SHELL|LANG|TZ|(LC|RELAYGENT|GH)_\w+|\w+_(API_KEY|proxy|PROXY)|XDG_(CONFIG|DATA|STATE|CACHE)_HOME|NODE_EXTRA_CA_CERTS)$/,
  ...DESCRIPTIONS.map(({ variables }) => variables),
];

export async function install(kit: Kit): Promise<void> {
  requireOwner("service");
  const client = kit.client();
  const { home } = client;
  if (!existsSync(home.intent)) {
    throw new RelayError("The relay has not been started here yet.", "Run `relaygent start` first.");
  }
  const script = scriptOf(home);
  const { file, content, enable, disable, advice } = serviceFor(home.root, script);
  const config = readText(home.config) ?? "";
  const isKept = (name: string): boolean =>
    VARIABLES.includes(name) || KEPT.some((pattern) => pattern.test(name)) || config.includes(`{env:${name}}`);
  const env = Object.entries(process.env).filter(([name]) => /^\w+$/.test(name) && isKept(name));
  // The pause keeps a daemon that cannot start from being started again at once.
  const run = `[ ! -e "$RELAYGENT_HOME/run/failure" ] || sleep 10\nexec ${daemonCommand(kit.root, "internal", "service", home.root)}`;
  writeAtomic(script, `${[...exports({ ...Object.fromEntries(env), RELAYGENT_HOME: home.root }), run].join("\n")}\n`);
  const installed = existsSync(file);
  writeAtomic(file, content);
  const running = (await client.ask("status", {})) && readDaemonInfo(home)?.keeper;
  let former: number | undefined;
  try {
    // launchd refuses to load a job that it still has, as it does after a `stop`.
    if (installed && running !== "service") await unload(disable);
    for (const command of enable.slice(0, -1)) await manage(command);
    if (running && running !== "service") {
      await new Tmux(home).stopRespawning();
      former = await dismiss(client);
    }
    if (running !== "service" || !installed) await manage(enable.at(-1) ?? []);
  } catch (error) {
    if (!installed) for (const path of [file, script]) rmSync(path);
    if (former) await hostDaemon(kit.root, home);
    throw error;
  }
  await daemonOf(client, former);
  await kit.print(
    { file, script },
    () => `Installed ${file}, and the relay now runs under it.\nIts environment is in ${script}\n${advice}`,
  );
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
