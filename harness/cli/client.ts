import { request } from "node:http";
import { PROBE_MS } from "../daemon/probe.ts";
import { type DaemonInfo, readDaemonInfo } from "../home/daemon-info.ts";
import { BUILD } from "../home/install.ts";
import type { Home } from "../home/layout.ts";
import { type ErrorKind, forbidden, RelayError } from "../lib/errors.ts";
import { readText } from "../lib/files.ts";
import type { InputOf, ResultOf, VerbName } from "../verbs/index.ts";

/** A killed daemon is back well within this. */
const RESPAWN_MS = 2500;
const BUSY_HOME_MS = 30_000;
const RETRY_MS = 40;
/** No verb takes this long, except a wait for the agent, and checks, which have deadlines of their own. */
const CALL_MS = 15 * 60_000;
/** These would act twice if they were sent again after a lost reply. */
const UNREPEATABLE: string[] = [
  "job",
  "remind",
  "handoff",
  "ask_predecessor",
  "restart",
  "rewind",
  "undo",
  "ask",
  "say",
  "pair",
  "move",
  "new_goal",
];

/** Calls verbs on one home: through its daemon, or in this process when there is none. */
export class Client {
  readonly root: string;
  readonly home: Home;
  /** Set once the builds have been compared, and by a command that is about to end the daemon anyway. */
  acceptsAnyBuild = false;

  constructor(root: string, home: Home) {
    this.root = root;
    this.home = home;
  }

  async call<Name extends VerbName>(name: Name, input: InputOf<Name>): Promise<ResultOf<Name>> {
    await this.upgradeDaemon();
    for (let since: number | undefined; ; await new Promise((resolve) => setTimeout(resolve, RETRY_MS))) {
      const sentAt = Date.now();
      const reply = await this.ask(name, input);
      if (reply) return reply.result;
      if (since === undefined || Date.now() - sentAt > RESPAWN_MS) since = Date.now();
      const info = readDaemonInfo(this.home);
      if (info?.pid && info.keeper !== "terminal" && Date.now() - since < RESPAWN_MS) continue;
      if (isAgent()) throw new RelayError("The daemon is not running.", "Try again in a moment.", "down");
      const offline = await (await import("../daemon/offline.ts")).callOffline(this.root, this.home, name, input);
      if (offline) return offline.result as ResultOf<Name>;
      if (Date.now() - since > BUSY_HOME_MS) {
        throw new RelayError(
          "Something holds the home and does not answer, so nothing was done.",
          `See ${this.home.log}, and whether ${this.home.token} was changed.`,
        );
      }
    }
  }

  /** Replaces a daemon of another build, which may read a verb's input otherwise or lack the verb. */
  async upgradeDaemon(): Promise<void> {
    if (this.acceptsAnyBuild || !BUILD || isAgent()) return;
    this.acceptsAnyBuild = true;
    const info = readDaemonInfo(this.home);
    if (info?.pid && info.build !== BUILD) await (await import("./upgrade.ts")).replaceOtherBuild(this);
  }

  /** One attempt at the daemon. Undefined if it is not there. While it waits, it sees to it that the daemon lives. */
  async ask<Name extends VerbName>(name: Name, input: InputOf<Name>): Promise<{ result: ResultOf<Name> } | undefined> {
    // A sandbox shows neither the daemon's files nor its process.
    const { RELAYGENT_DAEMON } = process.env;
    if (RELAYGENT_DAEMON && isAgent()) return this.#post(RELAYGENT_DAEMON, name, input);
    const info = readDaemonInfo(this.home);
    // Whatever has the port of a dead daemon must not be sent the token.
    if (!info?.pid || !isRunning(info.pid)) return undefined;
    let timer: NodeJS.Timeout | undefined;
    let checking: Promise<void> | undefined;
    let checksLeft =
      (input as { wait?: boolean }).wait || ["wait", "check", "land"].includes(name) ? Infinity : CALL_MS / PROBE_MS;
    try {
      return await new Promise((resolve, reject) => {
        timer = setInterval(() => {
          if (--checksLeft < 0) {
            reject(
              new RelayError(
                `The daemon has not finished ${name} in 15 minutes.`,
                "See `relaygent logs`, and `relaygent restart` it.",
              ),
            );
          }
          checking ??= this.#revive(info).then(() => (checking = undefined), reject);
        }, PROBE_MS);
        this.#post(info.url, name, input).then(resolve, reject);
      });
    } finally {
      clearInterval(timer);
      // Killing the daemon ends the request, and its successor must still be started.
      await checking;
    }
  }

  async #revive(info: DaemonInfo): Promise<void> {
    // An agent's shell may not be let near the daemon, and the watchdog does the same.
    if (!isAgent()) await (await import("../daemon/revive.ts")).revive(this.root, this.home, info);
  }

  #post<Name extends VerbName>(
    url: string,
    name: Name,
    input: InputOf<Name>,
  ): Promise<{ result: ResultOf<Name> } | undefined> {
    const token = process.env.RELAYGENT_TOKEN ?? readText(this.home.token)?.trim();
    const body = Buffer.from(JSON.stringify(input));
    const headers = {
      authorization: `Bearer ${token}`,
      "content-type": "application/json",
      "content-length": body.length,
    };
    return new Promise((resolve, reject) => {
      const lost = (error: NodeJS.ErrnoException): void => {
        if (error.code === "ECONNREFUSED" || !UNREPEATABLE.includes(name)) return resolve(undefined);
        reject(new RelayError("The daemon went away before it answered.", "Check whether the command took effect."));
      };
      const outgoing = request(`${url}/api/${name}`, { method: "POST", headers, agent: false }, (incoming) => {
        const chunks: Buffer[] = [];
        incoming.on("data", (chunk: Buffer) => chunks.push(chunk)).on("error", lost);
        incoming.on("end", () => {
          if (!incoming.headers["content-type"]?.includes("json") || incoming.statusCode === 401) {
            return resolve(undefined);
          }
          const result = JSON.parse(Buffer.concat(chunks).toString()) as ResultOf<Name>;
          const { error = "", kind } = result as { error?: string; kind?: ErrorKind };
          if (incoming.statusCode === 200) resolve({ result });
          else reject(new RelayError(error, "", kind));
        });
      });
      outgoing.on("error", lost).end(body);
    });
  }
}

/** The CLI in an agent's shell acts as that agent. */
export function isAgent(): boolean {
  return !!process.env.RELAYGENT_TOKEN;
}

/** With a key, a call can be repeated after a lost reply. Loading node:crypto would cost the command 5 ms. */
export function onceKey(): string {
  return `${process.pid}-${Date.now()}-${Math.random()}`;
}

export function requireOwner(command: string): void {
  if (isAgent()) throw forbidden(`Only the owner may use ${command}.`);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
