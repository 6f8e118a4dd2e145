import { execa } from "execa";
import { keepAwake } from "./awake.ts";
import { publicEnvironment } from "./environment.ts";
import { endMarked, markedWith, signal } from "./processes.ts";
import { tail } from "./text.ts";
import { latch } from "./waiting.ts";

/** A program that outlives its kill by this long waits for a disk, and is left to it. */
const KILL_MS = 5000;

export interface CommandOptions {
  cwd: string;
  timeoutMs: number;
  env?: Record<string, string>;
  input?: string;
  cancel?: AbortSignal;
  /** What is left in its process group is killed when it has ended. */
  endsGroup?: boolean;
}

export interface CommandResult {
  /** Undefined when it could not start, was killed or ran out of time. */
  exitCode: number | undefined;
  timedOut: boolean;
  /** The end of both output streams. */
  output: string;
  /** The end of its standard output alone. */
  stdout: string;
}

/** Runs someone else's program with a time limit that covers its children, keeping only the end of its output. */
export async function runCommand([file = "", ...args]: string[], options: CommandOptions): Promise<CommandResult> {
  const { cwd, timeoutMs, env, input = "", cancel } = options;
  const environment = { env: { ...publicEnvironment(), ...env }, extendEnv: false };
  const child = execa(file, args, {
    cwd,
    input,
    ...environment,
    all: true,
    buffer: false,
    detached: true,
    reject: false,
  });
  let output = "";
  let stdout = "";
  let timedOut = false;
  child.stdout.setEncoding("utf8").on("data", (text: string) => (stdout = tail(stdout + text, 4000)));
  child.all.setEncoding("utf8").on("data", (text: string) => (output = tail(output + text, 4000)));
  const abandoned = latch<{ exitCode?: number; code?: string }>();
  const kill = (): void => {
    if (child.pid) signal(-child.pid, "SIGKILL");
    setTimeout(() => abandoned.open({}), KILL_MS).unref();
  };
  const timer = setTimeout(() => {
    timedOut = true;
    kill();
  }, timeoutMs);
  cancel?.addEventListener("abort", kill);
  if (cancel?.aborted) kill();
  // A child left in the background keeps the pipes open; the program's own exit is the verdict.
  child.once("exit", () => {
    clearTimeout(timer);
    setTimeout(() => [child.stdout, child.stderr].forEach((stream) => stream.push(null)), 100).unref();
  });
  const { exitCode, code } = await Promise.race([child, abandoned.promise]);
  clearTimeout(timer);
  cancel?.removeEventListener("abort", kill);
  if (options.endsGroup && child.pid) signal(-child.pid, "SIGKILL");
  return { exitCode, timedOut, stdout, output: output.trim() || (code ?? "") };
}

/** The same, and ends all that it leaves behind. The next run under the same `mark` ends what a killed daemon left. */
export async function runAlone(argv: string[], options: CommandOptions, mark: string): Promise<CommandResult> {
  const letSleep = keepAwake();
  // Only Linux shows the mark of every program.
  const endsGroup = process.platform !== "linux";
  try {
    const result = await runCommand(argv, { ...options, endsGroup, env: { ...options.env, ...markedWith(mark) } });
    options.cancel?.throwIfAborted();
    return result;
  } finally {
    letSleep();
    await endMarked(mark);
  }
}
