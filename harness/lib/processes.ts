import { closeSync, constants, openSync, readFileSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { setTimeout as delay } from "node:timers/promises";
import { execa } from "execa";

/** Every process of a session or job inherits this variable, so that its strays can be found and no others. */
export const MARK = "RELAYGENT_MARK";

export function isAlive(pid: number): boolean {
  if (!signal(pid, 0)) return false;
  if (process.platform !== "linux") return true;
  try {
    // A process that has ended but was not yet collected by its parent still accepts signals.
    return !/\) [ZX] [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** Asks the process to end, kills it after `graceMs`, and resolves when it is gone. */
export async function terminate(pid: number, graceMs = 5000): Promise<void> {
  signal(pid, "SIGTERM");
  // There is no event for the exit of a process that is not our child.
  for (const start = Date.now(); isAlive(pid); await delay(Date.now() - start < 200 ? 1 : 20)) {
    if (Date.now() - start > graceMs) signal(pid, "SIGKILL");
  }
}

export async function endMarked(mark: string): Promise<void> {
  for (let round = 0; round < 3; round++) {
    const strays = await withVariable(`${MARK}=${mark}`);
    if (!strays.length) return;
    await Promise.all(strays.map((pid) => terminate(pid, 1000)));
  }
}

/** The processes whose environment holds `assignment`. */
export async function withVariable(assignment: string): Promise<number[]> {
  if (process.platform !== "linux") {
    const { stdout } = await execa("ps", ["-xEww", "-o", "pid=,command="], { lines: true });
    return stdout.filter((line) => `${line} `.includes(` ${assignment} `)).map((line) => Number.parseInt(line, 10));
  }
  const found: number[] = [];
  for (const name of await readdir("/proc")) {
    const environment = /^\d+$/.test(name) ? await readFile(`/proc/${name}/environ`, "utf8").catch(() => "") : "";
    if (environment.split("\0").includes(assignment)) found.push(Number(name));
  }
  return found;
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
