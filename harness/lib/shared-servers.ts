import { statSync } from "node:fs";
import { execa } from "execa";
import { findProgram } from "./environment.ts";
import { processesWith, type RunningProcess } from "./process-table.ts";

/**
 * Every pane inherits the environment of whoever started its tmux server, so that says nothing of who made a session.
 * This variable does: tmux copies it from each client that makes or attaches to one. It names a terminal's X11
 * window, and a detached pane has none.
 */
export const TMUX_STAMP = "WINDOWID";
const ASK_MS = 3000;
/** Whoever first needs one of these starts it for all the user's programs. Their calls are too short to be seen. */
const KEY_KEEPERS = /"(gpg-agent|keyboxd|dirmngr)"/;
/** A server sets the mode of its socket within this time of making it. */
const SET_UP_MS = 1000;

interface Ownership {
  stamp: string;
  /** Whether this process is one of the relay's, whichever session it belongs to. */
  isOurs(pid: number): boolean;
}

/**
 * Those of `strays` that somebody else relies on: a tmux server with another's session, any other server whose Unix
 * socket shows signs of another's use, and what runs under these.
 */
export async function usedByOthers(strays: RunningProcess[], { stamp, isOurs }: Ownership): Promise<Set<number>> {
  const sockets = await listSockets();
  const used = new Set<number>();
  const add = (pid: number): void => {
    if (used.has(pid)) return;
    used.add(pid);
    for (const child of strays) if (child.parent === pid) add(child.pid);
  };
  const tmuxServers = findTmuxServers(strays, sockets);
  for (const [server, socket] of tmuxServers) {
    const panes = await keepOthersPanes(server, socket, stamp);
    if (!panes) add(server);
    for (const pane of panes ?? []) add(pane);
    // What is left under the server is ours, so it stays alone.
    if (panes?.length) used.add(server);
  }
  // What somebody else started from a pane may have left it.
  for (const { pid, variable } of strays) {
    if (variable("TMUX") && variable(TMUX_STAMP) !== stamp && used.has(serverOf(variable))) add(pid);
  }

  const isStray = (pid: number): boolean => strays.some((stray) => stray.pid === pid);
  const isOthers = (pid: number): boolean => !isOurs(pid) || used.has(pid);
  const byId = new Map(sockets.map((socket) => [socket.id, socket]));
  for (const { path, peer, pids, users } of sockets) {
    if (!path || !pids.some((pid) => isStray(pid) && !tmuxServers.has(pid))) continue;
    const client = byId.get(peer);
    // Another user's client is listed without a process.
    const isUsed = client
      ? !client.pids.length || client.pids.some(isOthers)
      : KEY_KEEPERS.test(users) || wasAttachedTo(path) || (await namedBy(path)).some(isOthers);
    if (!isUsed) continue;
    for (const socket of sockets) if (socket.path === path) socket.pids.filter(isStray).forEach(add);
  }
  return used;
}

/** A terminal multiplexer such as screen changes its socket's mode whenever a person attaches or detaches. */
function wasAttachedTo(path: string): boolean {
  const file = path.startsWith("/") ? statSync(path, { throwIfNoEntry: false }) : undefined;
  return !!file?.birthtimeMs && file.ctimeMs - file.birthtimeMs > SET_UP_MS;
}

/** The processes that were told to use this socket, as by `SSH_AUTH_SOCK`. */
async function namedBy(path: string): Promise<number[]> {
  return path.startsWith("/") ? (await processesWith(path)).map(({ pid }) => pid) : [];
}

interface UnixSocket {
  id: string;
  peer: string;
  /** Only a server's end has one. */
  path: string | undefined;
  pids: number[];
  /** Its processes as `ss` lists them, with their names in quotes. */
  users: string;
}

/** Only Linux's `ss` pairs the two ends of a connection. Without it, tmux servers are still found through their panes. */
async function listSockets(): Promise<UnixSocket[]> {
  if (process.platform === "darwin") return listTmuxSockets();
  const ss = findProgram("ss") ?? findProgram("/usr/sbin/ss");
  if (!ss) return [];
  const { stdout } = await execa(ss, ["-xapnH"], { lines: true, timeout: ASK_MS, reject: false });
  return stdout.flatMap((line) => {
    const [, path, id, peer = "", users = ""] =
      /^u_(?:str|seq) +\S+ +\d+ +\d+ +(.+?) (-?\d+) +\* (-?\d+)\s*(.*)$/.exec(line) ?? [];
    if (!id || id === "0") return [];
    const pids = Array.from(users.matchAll(/,pid=(\d+),/g), ([, pid]) => Number(pid));
    return { id, peer, path: path === "*" ? undefined : path, pids, users };
  });
}

/** On macOS a pane's shell does not show which server it belongs to. */
async function listTmuxSockets(): Promise<UnixSocket[]> {
  const { stdout } = await execa("lsof", ["-a", "-U", "-c", "tmux", "-Fpn"], { timeout: ASK_MS, reject: false });
  return stdout.split(/^p/m).flatMap((files) => {
    const [pid, path] = [Number.parseInt(files, 10), /^n(\/.*)/m.exec(files)?.[1]];
    return path ? { id: String(pid), peer: "", path, pids: [pid], users: '"tmux: server"' } : [];
  });
}

/** The socket of each, by its pid. */
function findTmuxServers(strays: RunningProcess[], sockets: UnixSocket[]): Map<number, string> {
  const servers = new Map<number, string>();
  for (const { users, path, pids } of sockets) {
    if (users.includes('"tmux: server"') && path && pids[0]) servers.set(pids[0], path);
  }
  for (const { variable } of strays) {
    const socket = variable("TMUX")?.replace(/,\d+,-?\d+$/, "");
    if (socket) servers.set(serverOf(variable), socket);
  }
  return new Map([...servers].filter(([server]) => strays.some(({ pid }) => pid === server)));
}

function serverOf(variable: RunningProcess["variable"]): number {
  return Number(variable("TMUX")?.split(",").at(-2));
}

/** Closes the sessions that have the stamp, and returns the pids of the other panes. Undefined if the server cannot say. */
async function keepOthersPanes(server: number, socket: string, stamp: string): Promise<number[] | undefined> {
  // A path that was given to tmux as a relative one is reported so.
  const cwd = socket.startsWith("/") || process.platform !== "linux" ? "/" : `/proc/${server}/cwd`;
  const tmux = (...args: string[]): Promise<{ failed: boolean; stdout: string; stderr: string }> =>
    execa("tmux", ["-S", socket, ...args], { cwd, timeout: ASK_MS, reject: false, stdin: "ignore" });
  const listing = await tmux("list-panes", "-a", "-F", "#{pid} #{session_id} #{pane_pid}");
  if (listing.failed) {
    return /no server running|error connecting|no current target|server exited/.test(listing.stderr) ? [] : undefined;
  }
  const panes = listing.stdout
    .split("\n")
    .map((line) => line.split(" "))
    .filter(([pid]) => Number(pid) === server);
  const others: number[] = [];
  for (const session of new Set(panes.map(([, id = ""]) => id))) {
    const { stdout } = await tmux("show-environment", "-t", session, TMUX_STAMP);
    if (stdout === `${TMUX_STAMP}=${stamp}`) await tmux("kill-session", "-t", session);
    else others.push(...panes.filter(([, id]) => id === session).map(([, , pid]) => Number(pid)));
  }
  return others;
}
