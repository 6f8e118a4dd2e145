import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import type { Config } from "../config/schema.ts";
import { manifestOf } from "../home/install.ts";
import { messageOf, RelayError } from "../lib/errors.ts";
import { absolute } from "../lib/files.ts";
import { isLoopback, reachableName } from "../lib/network.ts";
import type { IrcServer } from "../surfaces/irc/server.ts";
import { ownerCalls } from "../verbs/owner-calls.ts";
import type { IrcAccess } from "../verbs/parts.ts";
import type { Context } from "../verbs/verb.ts";
import { takePort } from "./listen.ts";

const DEFAULT_PORT = 6667;
const MAX_CONNECTIONS = 512;

/** Listens for IRC clients. The protocol's code loads when the first one connects. */
export function openIrc(context: Context): Context["parts"]["irc"] {
  let running: { settings: string; listener: Server; access: IrcAccess; server?: Promise<IrcServer> } | undefined;
  let problem = "";
  const stop = async (): Promise<void> => {
    const old = running;
    running = undefined;
    old?.listener.close();
    (await old?.server)?.close();
  };
  const accept = (socket: Socket): void => {
    const now = running;
    socket.on("error", () => socket.destroy());
    if (!now) return void socket.destroy();
    now.server ??= loadServer(context, now.access.password);
    now.server.then((server) => server.accept(socket)).catch(context.report);
  };
  return {
    stop,
    async sync(): Promise<void> {
      const { irc } = context.config;
      if (running?.settings === JSON.stringify(irc)) return;
      await stop();
      problem = "";
      if (!irc.enabled) return;
      try {
        const listener = await createListener(context.home.root, irc, accept);
        const password = passwordOf(context);
        const last = context.db.recall("irc-port");
        const wanted = { host: irc.bind, port: irc.port, last, usual: DEFAULT_PORT };
        const port = await takePort(listener, { ...wanted, keys: ["irc.bind", "irc.port"] });
        context.db.remember("irc-port", irc.port ? undefined : port);
        const access = { host: reachableName(irc.bind), port, tls: !!irc.tls_cert, password };
        running = { settings: JSON.stringify(irc), listener, access };
      } catch (error) {
        problem = `The IRC server is not running. ${messageOf(error)}`;
        throw new RelayError(problem);
      }
    },
    health() {
      if (problem) return [{ name: "IRC", level: "warn", text: problem }];
      if (!running) return [];
      const { host, port } = running.access;
      return [{ name: "IRC", level: "ok", text: `${host}:${port}; \`relaygent irc\` shows how to connect` }];
    },
    access(): IrcAccess {
      if (running) return running.access;
      if (problem) throw new RelayError(problem);
      throw new RelayError("The IRC server is turned off.", "Set irc.enabled, and start without --no-irc.");
    },
  };
}

async function loadServer(context: Context, password: string): Promise<IrcServer> {
  const { IrcServer } = await import("../surfaces/irc/server.ts");
  const { rooms, peers, runners, changes, alerts, db, secrets, report, config, root } = context;
  const parts = { rooms, peers, runners, changes, alerts, db, secrets, report, callVerb: ownerCalls(context) };
  return new IrcServer(parts, { name: config.irc.hostname, password, version: manifestOf(root).version });
}

async function createListener(folder: string, irc: Config["irc"], accept: (socket: Socket) => void): Promise<Server> {
  if (!irc.tls_cert && !irc.trusted_network && !isLoopback(irc.bind)) {
    const remedy = "Set irc.tls_cert, or irc.trusted_network.";
    throw new RelayError(`On ${irc.bind} its password would cross the network in the clear.`, remedy);
  }
  const pem = (path: string): Buffer => readFileSync(absolute(folder, path));
  const listener = irc.tls_cert
    ? (await import("node:tls")).createServer(
        { cert: pem(irc.tls_cert), key: pem(irc.tls_key || irc.tls_cert), handshakeTimeout: 30_000, noDelay: true },
        accept,
      )
    : createServer({ noDelay: true }, accept);
  listener.maxConnections = MAX_CONNECTIONS;
  return listener;
}

function passwordOf({ config, db, secrets }: Pick<Context, "config" | "db" | "secrets">): string {
  if (!config.irc.password && !db.recall("irc-password")) db.remember("irc-password", randomBytes(16).toString("hex"));
  const password = config.irc.password || (db.recall("irc-password") as string);
  secrets.protect([["irc.password", password]]);
  return password;
}
