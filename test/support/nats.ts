import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { dirname } from "node:path";
import { findProgram } from "../../harness/lib/environment.ts";
import type { Rig } from "./rig.ts";
import { until } from "./wait.ts";

const isFree = (port: number) =>
  new Promise((resolve) => {
    const probe = createServer().on("error", () => resolve(false));
    probe.listen(port, "127.0.0.1", () => probe.close(() => resolve(true)));
  });

/** A port below those that the system hands out, with the port of its cluster routes. */
async function freePort() {
  for (;;) {
    const port = 20_000 + Math.floor(Math.random() * 2000);
    if ((await isFree(port)) && (await isFree(port + 2000))) return port;
  }
}

/** Real nats-servers on loopback, from the config that `relaygent mesh init` writes. */
export async function startMesh(rig: Pick<Rig, "json">, nodes: string[], size = 1, flags: string[] = []) {
  const ports = new Set<number>();
  while (ports.size < size) ports.add(await freePort());
  const { files, tickets } = await rig.json(
    "mesh",
    "init",
    ...nodes,
    ...flags,
    "--server",
    [...ports].map((port) => `127.0.0.1:${port}`).join(),
  );
  const servers: ChildProcess[] = [];
  const logs: string[] = [];
  const start = async (index: number) => {
    logs[index] = "";
    servers[index] = spawn(findProgram("nats-server") ?? "/usr/sbin/nats-server", ["-c", files[index]], {
      cwd: dirname(files[index]),
      stdio: ["ignore", "ignore", "pipe"],
    });
    servers[index].stderr.on("data", (text) => (logs[index] += text));
    await until(() => logs[index].includes("Server is ready") || servers[index].exitCode !== null);
    if (servers[index].exitCode !== null) throw new Error(logs[index]);
  };
  const kill = async (index: number) => {
    if (servers[index].kill("SIGKILL")) await once(servers[index], "exit");
  };
  await Promise.all(files.map((_, index) => start(index)));
  return {
    tickets: tickets as Record<string, string>,
    ports: [...ports],
    logs,
    servers,
    start,
    kill,
    async stop() {
      await Promise.all(servers.map((_, index) => kill(index)));
    },
  };
}

/** Stands between a node and a server. While it is cut, bytes vanish in silence, as in a real partition. */
export async function cable(port: number) {
  const sockets = new Set<Socket>();
  const state = {
    cut: false,
    port: 0,
    close: () => [server.close(), ...[...sockets].map((socket) => socket.destroy())],
  };
  const server = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    let isBroken = false;
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from.setNoDelay());
      from.on("data", (bytes) => (isBroken ||= state.cut) || to.write(bytes)).on("error", () => undefined);
      from.on("close", () => sockets.delete(from) && to.destroy());
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(state, { port: (server.address() as any).port });
}
