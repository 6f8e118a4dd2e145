import { rmSync } from "node:fs";
import { connect, createServer, type Server, type Socket } from "node:net";
import { basename, join } from "node:path";
import { pipeline } from "node:stream";
import { pathsIn, readText, writeAtomic } from "../lib/files.ts";
import { isAlive } from "../lib/processes.ts";

// On Linux a sandbox has a network of its own. Each side listens for the ports of the other, and hands over the sockets.

/** What the two sides of a sandbox tell each other. A `connect` comes with its socket. */
export type Message =
  | { type: "ports"; ports: number[] }
  | { type: "connect"; port: number }
  | { type: "signal"; name: NodeJS.Signals }
  | { type: "start"; argv: string[]; cwd: string; env: Record<string, string>; seal: string[]; ports: number[] }
  | { type: "started" }
  | { type: "exited"; status: number };

/** How often each side looks for new servers. */
export const LOOK_MS = 400;

/** Stands in on this side for the servers of the other. */
export class Listeners {
  readonly #servers = new Map<number, Server>();
  readonly #handOver: (port: number, socket: Socket) => void;

  constructor(handOver: (port: number, socket: Socket) => void) {
    this.#handOver = handOver;
  }

  get ports(): number[] {
    return [...this.#servers.keys()];
  }

  /** A port that is taken is left to its owner. */
  async follow(ports: number[]): Promise<void> {
    for (const [port, server] of this.#servers) if (!ports.includes(port) && this.#servers.delete(port)) server.close();
    await Promise.all(ports.filter((port) => !this.#servers.has(port)).map((port) => this.#listen(port)));
  }

  #listen(port: number): Promise<unknown> {
    const server = createServer({ pauseOnConnect: true }, (socket) => this.#handOver(port, socket));
    this.#servers.set(port, server);
    return new Promise((resolve) => {
      server.on("error", () => resolve(this.#servers.delete(port))).listen(port, "127.0.0.1", () => resolve(true));
    });
  }
}

/** Joins a socket from the other side to the server on this one. */
export function passOn(socket: Socket, port: number): void {
  const server = connect({ host: "localhost", port, noDelay: true, allowHalfOpen: true });
  socket.allowHalfOpen = true;
  // Each end learns of a failure as it would without us, from its closed socket.
  pipeline(socket.setNoDelay(), server, () => undefined);
  pipeline(server, socket, () => undefined);
}

/** The ports that are listened on in this process's network. */
export function listeningPorts(): number[] {
  const table = ["tcp", "tcp6"].map((name) => readText(`/proc/net/${name}`) ?? "").join("");
  const rows = table.matchAll(/^ *\d+: [\dA-F]+:([\dA-F]{4}) \S+ 0A /gm);
  return [...new Set(Array.from(rows, ([, port = ""]) => Number.parseInt(port, 16)))];
}

/** Tells the home's other sandboxes, and its browser, that these ports lead into this one. */
export function sharePorts(shared: string, ports: number[]): void {
  const file = join(shared, "ports", String(process.pid));
  if (ports.length) writeAtomic(file, ports.join(" "));
  else rmSync(file, { force: true });
}

export function sharedPorts(shared: string): number[] {
  const files = pathsIn(join(shared, "ports")).filter((file) => isAlive(Number(basename(file))));
  return files.flatMap((file) => readText(file)?.split(" ").map(Number) ?? []);
}
