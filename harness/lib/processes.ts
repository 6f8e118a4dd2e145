import { execFileSync } from "node:child_process";
import { closeSync, constants, openSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { codeOf, RelayError } from "./errors.ts";
import { fieldsOf, processesWith } from "./process-table.ts";
import { TMUX_STAMP, usedByOthers } from "./shared-servers.ts";

/** Every process of a session or job inherits this variable, so that its strays can be found and no others. */
export const MARK = "RELAYGENT_MARK";
/** The code of the error for a process that outlives SIGKILL. */
export const UNKILLABLE = "EUNKILLABLE";
const KILL_MS = 10_000;

/** The variables by which `endMarked` knows a program's processes, and the tmux sessions that they make. */
export function markedWith(mark: string): Record<string, string> {
  return { [MARK]: mark, [TMUX_STAMP]: stampOf(mark) };
}

export function isAlive(pid: number): boolean {
  if (!signal(pid, 0)) return false;
  // A process that has ended but was not yet collected by its parent still accepts signals.
  return process.platform !== "linux" || !/[ZX]/.test(statOf(pid)?.[0] ?? "X");
}

/** Tells a process from a later one with the same pid. Undefined if there is none. */
export function birthOf(pid: number): string | undefined {
  if (!isAlive(pid)) return undefined;
  if (process.platform === "linux") {
    return `${readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()} ${statOf(pid)?.[19]}`;
  }
  const options = { encoding: "utf8", timeout: 10_000, env: { LC_ALL: "C", TZ: "UTC" } } as const;
  return execFileSync("/bin/ps", ["-o", "lstart=", "-p", String(pid)], options).trim();
}

/** Asks the process to end, kills it after `graceMs`, and resolves when it is gone. Fails if it outlives that too. */
export async function terminate(pid: number, graceMs = 5000, killMs = KILL_MS): Promise<void> {
  signal(pid, "SIGTERM");
  // There is no event for the exit of a process that is not our child. Only the pauses count, so a suspension does not.
  for (let waited = 0; isAlive(pid); ) {
    if (waited > graceMs + killMs) {
      const remedy = "It probably waits for a disk or a network mount; restore that, or restart the machine.";
      throw Object.assign(new RelayError(`Process ${pid} does not end, even when killed.`, remedy), {
        code: UNKILLABLE,
      });
    }
    if (waited >= graceMs) signal(pid, "SIGKILL");
    const pause = waited < 200 ? 1 : 20;
    await delay(pause);
    waited += pause;
  }
}

/** Ends the processes that have the mark, except servers that somebody else uses. */
export async function endMarked(mark: string): Promise<void> {
  for (let round = 0; round < 3; round++) {
    const marked = await processesWith(`${MARK}=`);
    const strays = marked.filter(({ variable }) => variable(MARK) === mark);
    if (!strays.length) return;
    const isOurs = (pid: number): boolean => pid === process.pid || marked.some((each) => each.pid === pid);
    const used = await usedByOthers(strays, { stamp: stampOf(mark), isOurs });
    const unused = strays.filter(({ pid }) => !used.has(pid));
    // One that outlives its kill runs no more code, and must not hold up a handoff.
    const endings = await Promise.allSettled(unused.map(({ pid }) => terminate(pid, 1000, 2000)));
    if (!endings.some(({ status }) => status === "fulfilled")) return;
  }
}

/** The processes whose environment holds `assignment`. */
export async function withVariable(assignment: string): Promise<number[]> {
  const name = assignment.slice(0, assignment.indexOf("="));
  const found = await processesWith(assignment);
  return found.filter(({ variable }) => `${name}=${variable(name)}` === assignment).map(({ pid }) => pid);
}

/**
 * Keeps a pane's terminal open until the returned function is called. Without this, a tmux built with utempter
 * sees the terminal close first, misses the exit while it updates utmp, and never fires `pane-died`.
 */
export function holdTerminal(tty: string): () => void {
  try {
    const descriptor = openSync(tty, constants.O_WRONLY | constants.O_NOCTTY | constants.O_NONBLOCK);
    return () => closeSync(descriptor);
  } catch {
    // The pane has closed already, so there is nothing to hold.
    return () => undefined;
  }
}

export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

function stampOf(mark: string): string {
  return `relaygent-${mark}`;
}

function statOf(pid: number): string[] | undefined {
  try {
    return fieldsOf(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ESRCH") return undefined;
    throw error;
  }
}
