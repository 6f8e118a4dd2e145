import { once } from "node:events";

import type { AddressInfo, Server } from "node:net";
import type { Config } from "../config/schema.ts";
import { readDaemonInfo } from "../home/daemon-info.ts";
import type { Home } from "../home/layout.ts";
import { codeOf, messageOf, RelayError } from "../lib/errors.ts";
import { reachableName } from "../lib/network.ts";

const DEFAULT_PORT = 8080;

interface Wish {
  host: string;
  /** The port that the owner set. 0 takes any. */
  port: number | undefined;
  /** With none set, the port that the home had, so that sessions and saved client settings stay right. */
  last: number | undefined;
  usual: number;
  /** The settings of the address and of the port. */
  keys: [host: string, port: string];
}

/** Listens for the daemon's HTTP, and returns its URL. */
export async function listen(server: Server, home: Home, { daemon }: Config): Promise<string> {
  const url = readDaemonInfo(home)?.url;
  const last = url ? Number(new URL(url).port) : undefined;
  const port = await takePort(server, {
    host: daemon.host,
    port: daemon.port,
    last,
    usual: DEFAULT_PORT,
    keys: ["daemon.host", "daemon.port"],
  });
  return `http://${reachableName(daemon.host).replace(/.*:.*/, "[$&]")}:${port}`;
}

/** A port that was set must be free. Otherwise a free one stands in. */
export async function takePort(server: Server, { host, port, last, usual, keys }: Wish): Promise<number> {
  for (const candidate of port ? [port] : [last ?? port ?? usual, 0]) {
    try {
      await once(server.listen(candidate, host), "listening");
      return (server.address() as AddressInfo).port;
    } catch (error) {
      if (codeOf(error) === "EADDRINUSE") continue;
      throw new RelayError(
        `Cannot listen on ${host}:${candidate} (${messageOf(error)}).`,
        `Correct ${keys.join(" or ")}.`,
      );
    }
  }
  throw new RelayError(`Port ${port} is in use.`, `End what uses it, or change or remove ${keys[1]}.`);
}
