import { type ChildProcess, spawn } from "node:child_process";
import { chmodSync, statfsSync } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { Listeners, LOOK_MS, listeningPorts, type Message, passOn } from "./ports.ts";

const TMPFS = 0x0102_1994;
/** Where the runtime's own proxy answers. */
const PROXY_PORTS = [1080, 3128];

/** The first process in a sandbox. It has no more rights than the program that it starts, so nobody trusts it. */
export function runInside(): void {
  const send = (message: Message, socket?: Socket): unknown => process.send?.(message, socket);
  const listeners = new Listeners((port, socket) => send({ type: "connect", port }, socket));
  let program: Promise<ChildProcess> | undefined;
  let told = "";
  const tellOfServers = (): void => {
    const ports = listeningPorts().filter((port) => ![...PROXY_PORTS, ...listeners.ports].includes(port));
    if (told !== (told = ports.join())) send({ type: "ports", ports });
  };
  process.on("message", (message: Message, socket) => {
    if (message.type === "ports") void listeners.follow(message.ports);
    if (message.type === "connect" && socket) passOn(socket as Socket, message.port);
    if (message.type === "signal") void program?.then((child) => child.kill(message.name));
    if (message.type !== "start") return;
    // A write into the stand-in for a hidden folder would otherwise seem to succeed.
    for (const folder of message.seal) if (statfsSync(folder).type === TMPFS) chmodSync(folder, 0o500);
    send({ type: "started" });
    program = listeners.follow(message.ports).then(() => start(message));
    if (process.platform === "linux") setInterval(tellOfServers, LOOK_MS);
  });
  // These reach the program through the supervisor or the terminal, and its exit is ours.
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => undefined);
}

function start({ argv: [file = "", ...args], cwd, env }: Extract<Message, { type: "start" }>): ChildProcess {
  return spawn(file, args, { cwd, env: { ...process.env, ...env, PWD: cwd }, stdio: "inherit" })
    .on("exit", (code, name) => end(code ?? 128 + (name ? constants.signals[name] : 0)))
    .on("error", (error) => {
      console.error(`It could not start in the sandbox: ${error.message}`);
      end(126);
    });
}

function end(status: number): void {
  process.send?.({ type: "exited", status } satisfies Message, () => process.exit(status));
}
