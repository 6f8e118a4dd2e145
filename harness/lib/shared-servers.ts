import { execa } from "execa";
import { findProgram } from "./environment.ts";
import type { RunningProcess } from "./process-table.ts";

/**
 * Every pane inherits the environment of whoever started its tmux server, so that says nothing of who made a session.
 * This variable does: tmux copies it from each client that makes or attaches to one. It names a terminal's X11
 * window, and a detached pane has none.
 */
export const TMUX_STAMP = "WINDOWID";
const ASK_MS = 3000;

interface Ownership {
  stamp: string;
  /** Whether this process is one of the relay's, whichever session it belongs to. */
  isOurs(pid: number): boolean;
}

/**
 * Those of `strays` that somebody else relies on: a tmux server with another's session, a server with another's
 * client on its Unix socket, such as ssh's master or gpg-agent, and what runs under these.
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
  const byId = new Map(sockets.map((socket) => [socket.id, socket]));
  for (const { path, peer, pids } of sockets) {
    if (!path || !pids.some((pid) => isStray(pid) && !tmuxServers.has(pid))) continue;
    const client = byId.get(peer);
    if (!client) continue;
    // Another user's client is listed without a process.
    if (client.pids.length && client.pids.every((pid) => isOurs(pid) && !used.has(pid))) continue;
    for (const socket of sockets) if (socket.path === path) socket.pids.filter(isStray).forEach(add);
  }
  return used;
}

interface UnixSocket {
  id: string;
  peer: string;
  /** Only a server's end has one. */
  path: string | undefined;
  pids: number[];
  isTmux: boolean;
}

/** Only Linux's `ss` pairs the two ends of a connection. Without it, tmux servers are still found through their panes. */
async function listSockets(): Promise<UnixSocket[]> {
  const ss = findProgram("ss") ?? findProgram("/usr/sbin/ss");
  if (!ss) return [];
  const { stdout } = await execa(ss, ["-xapnH"], { lines: true, timeout: ASK_MS, reject: false });
  return stdout.flatMap((line) => {
    const [, path, id, peer = "", users = ""] =
      /^u_(?:str|seq) +\S+ +\d+ +\d+ +(.+?) (-?\d+) +\* (-?\d+)\s*(.*)$/.exec(line) ?? [];
    if (!id || id === "0") return [];
    const pids = Array.from(users.matchAll(/,pid=(\d+),/g), ([, pid]) => Number(pid));
    return { id, peer, path: path === "*" ? undefined : path, pids, isTmux: users.includes('"tmux: server"') };
  });
}

/** The socket of each, by its pid. */
function findTmuxServers(strays: RunningProcess[], sockets: UnixSocket[]): Map<number, string> {
  const servers = new Map<number, string>();
  for (const { isTmux, path, pids } of sockets) if (isTmux && path && pids[0]) servers.set(pids[0], path);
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
