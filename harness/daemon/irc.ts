import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import type { Config } from "../config/schema.ts";
import { manifestOf } from "../home/install.ts";
import { messageOf, RelayError } from "../lib/errors.ts";
import { absolute } from "../lib/files.ts";
import { isLoopback, reachableName } from "../lib/network.ts";
import type { IrcServer } from "../surfaces/irc/server.ts";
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
    now.server ??= import("../surfaces/irc/server.ts").then(
      ({ IrcServer }) => new IrcServer(context, now.access.password, manifestOf(context.root).version),
    );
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
        const listener = await createListener(context, irc, accept);
        const password = passwordOf(context);
        const last = context.db.recall<number>("irc-port");
        const port = await takePort(listener, {
          host: irc.bind,
          port: irc.port,
          last,
          usual: DEFAULT_PORT,
          keys: ["irc.bind", "irc.port"],
        });
        context.db.remember("irc-port", irc.port ? undefined : port);
        running = {
          settings: JSON.stringify(irc),
          listener,
          access: { host: reachableName(irc.bind), port, tls: !!irc.tls_cert, password },
        };
      } catch (error) {
        problem = `The IRC server is not running. ${messageOf(error)}`;
        throw new RelayError(problem);
      }
    },
    health() {
      if (problem) return [{ name: "IRC", level: "warn", text: problem }];
      return running
        ? [
            {
              name: "IRC",
              level: "ok",
              text: `${running.access.host}:${running.access.port}; \`relaygent irc\` shows how to connect`,
            },
          ]
        : [];
    },
    access(): IrcAccess {
      if (running) return running.access;
      throw new RelayError(
        problem || "The IRC server is turned off.",
        problem ? "" : "Set irc.enabled, and start without --no-irc.",
      );
    },
  };
}

async function createListener(
  { home }: Context,
  irc: Config["irc"],
  accept: (socket: Socket) => void,
): Promise<Server> {
  if (!irc.tls_cert && !irc.trusted_network && !isLoopback(irc.bind)) {
    throw new RelayError(
      `On ${irc.bind} its password would cross the network in the clear.`,
      "Set irc.tls_cert, or irc.trusted_network.",
    );
  }
  const read = (path: string): Buffer => readFileSync(absolute(home.root, path));
  const listener = irc.tls_cert
    ? (await import("node:tls")).createServer(
        { cert: read(irc.tls_cert), key: read(irc.tls_key || irc.tls_cert), handshakeTimeout: 30_000, noDelay: true },
        accept,
      )
    : createServer({ noDelay: true }, accept);
  listener.maxConnections = MAX_CONNECTIONS;
  return listener;
}

function passwordOf({ config, db, secrets }: Context): string {
  if (!config.irc.password && !db.recall("irc-password")) db.remember("irc-password", randomBytes(16).toString("hex"));
  const password = config.irc.password || (db.recall<string>("irc-password") as string);
  secrets.protect([["irc.password", password]]);
  return password;
}
