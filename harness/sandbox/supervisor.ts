import { spawn } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { selfCommand } from "../home/install.ts";
import { messageOf } from "../lib/errors.ts";
import { statsOf } from "../lib/files.ts";
import { latch } from "../lib/waiting.ts";
import { entryFor, isListed, localPorts, NO_PROXY, sharedHosts } from "./hosts.ts";
import { joinLimits, ruleFor } from "./limits.ts";
import { keepInStep } from "./logins.ts";
import { mountable, NOT_STARTED, type Plan } from "./plan.ts";
import { Listeners, LOOK_MS, type Message, passOn, sharePorts } from "./ports.ts";
import { scriptOf, startProxy, stopProxy, wrap } from "./runtime.ts";

const MAX_SERVERS = 64;
/** One host is reported once in this time, and no more than this many hosts. */
const REFUSALS = { ms: 2000, hosts: 200 };
const SIGNALS = ["SIGTERM", "SIGHUP", "SIGINT", "SIGWINCH"] as const;

/**
 * Runs one program in a sandbox, and exits as it does. This process stays outside, in the program's place: it holds
 * the proxy and passes on signals and ports, so the program needs no daemon to go on.
 */
export async function supervise(root: string, file: string): Promise<never> {
  const plan = JSON.parse(readFileSync(file, "utf8")) as Plan;
  rmSync(file);
  mkdirSync(plan.temporary, { recursive: true, mode: 0o700 });
  const scratch = mkdtempSync(join(plan.temporary, "_"));
  const status = await run(root, plan, scratch).catch((error: unknown) => {
    console.error(`The sandbox did not start: ${messageOf(error)}\n\`relaygent doctor\` gives the remedy.`);
    return NOT_STARTED;
  });
  await stopProxy();
  sharePorts(plan.shared, []);
  rmSync(scratch, { recursive: true, force: true });
  process.exit(status);
}

async function run(root: string, plan: Plan, scratch: string): Promise<number> {
  const [proxy, sockets, script] = [join(scratch, "proxy"), join(scratch, "run"), join(scratch, "start")];
  for (const folder of [proxy, sockets]) mkdirSync(folder, { mode: 0o700 });
  Object.assign(process.env, { TMPDIR: proxy, PATH: plan.path });
  const hosts = (): string[] => [...plan.limits.hosts, ...sharedHosts(plan.shared)];
  const noteRefusal = refusalsOf(plan);
  const logins = plan.logins.map(keepInStep);
  for (const step of logins) step();
  // Before the proxy has its socket, which would be hidden with the others.
  const limits = mountable(joinLimits(plan.limits, { show: [proxy], write: [sockets] }));
  await startProxy(root, (host, port) => isListed(hosts(), host, port) || noteRefusal(host, port));
  // The command can be longer than one argument may be.
  writeFileSync(script, `exec ${await wrap(limits, scriptOf(selfCommand(root, "internal", "inside")))}`);
  for (const name of plan.unset) delete process.env[name];
  const child = spawn("/bin/sh", [script], { cwd: "/", stdio: ["inherit", "inherit", "inherit", "ipc"] });
  // A sandbox that has ended takes no message, and its exit is seen below.
  const send = (message: Message, socket?: Socket): boolean => child.send(message, socket, () => undefined);
  for (const name of SIGNALS) process.on(name, () => send({ type: "signal", name }));

  const isLinux = process.platform === "linux";
  const servers = new Listeners((port, socket) => send({ type: "connect", port }, socket));
  const reachable = (): number[] => (isLinux ? localPorts(hosts()).filter((port) => !own.includes(port)) : []);
  let [own, started, told, shared] = [[] as number[], false, "", ""];
  const exited = latch<number>();
  const look = async (): Promise<void> => {
    for (const step of logins) step();
    const ports = reachable();
    if (told !== (told = ports.join())) send({ type: "ports", ports });
    await servers.follow(own);
    if (shared !== (shared = servers.ports.join())) sharePorts(plan.shared, servers.ports);
  };
  // The next look tries again what a full disk has failed.
  const lookAgain = (): void => void look().catch(() => (shared = "?"));
  child.on("message", (message: Message | null, socket) => {
    if (message?.type === "started") started = true;
    if (message?.type === "exited") exited.open(Number(message.status) & 0xff);
    if (message?.type === "ports" && Array.isArray(message.ports)) {
      const isFree = (port: number): boolean =>
        port === (port & 0xffff) && port > 1023 && !plan.reserved.includes(port);
      own = message.ports.filter(isFree).slice(0, MAX_SERVERS);
      lookAgain();
    }
    if (!(socket instanceof Socket)) return;
    if (message?.type === "connect" && reachable().includes(message.port)) passOn(socket, message.port);
    else socket.destroy();
  });
  const isStandIn = (path: string): boolean =>
    !!statsOf(path)?.isDirectory() && !ruleFor(limits, join(path, ".."), ["hide"]) && !limits.show.includes(path);
  const env = { ...NO_PROXY, XDG_RUNTIME_DIR: sockets, ...plan.env };
  const seal = isLinux ? limits.hide.filter(isStandIn) : [];
  send({ type: "start", argv: plan.argv, cwd: plan.cwd, env, seal, ports: reachable() });
  const timer = setInterval(lookAgain, LOOK_MS);
  child.on("error", () => exited.open(NOT_STARTED)).on("close", (code) => exited.open(code ?? 137));
  const status = await exited.promise;
  // All that is left in it goes with it, and a successor need not wait until the system has taken it down.
  child.kill("SIGKILL");
  clearInterval(timer);
  if (!started) throw new Error("its output above says why.");
  for (const step of logins) step();
  return status;
}

function refusalsOf({ refusals, limits }: Plan): (host: string, port: number) => false {
  const noted = new Map<string, number>();
  return (host, port) => {
    const entry = entryFor(host, port);
    const isDue = noted.has(entry) ? Date.now() - (noted.get(entry) ?? 0) > REFUSALS.ms : noted.size < REFUSALS.hosts;
    if (!isDue || isListed(limits.quiet, host, port)) return false;
    noted.set(entry, Date.now());
    appendFileSync(refusals, `${entry}\n`, { mode: 0o600 });
    return false;
  };
}
