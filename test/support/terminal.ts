import headless from "@xterm/headless";
import { spawn } from "node-pty";
import { onTestFinished } from "vitest";
import { mendPty } from "../../harness/lib/pty.ts";
import type { Rig } from "./rig.ts";
import { until } from "./wait.ts";

/** Runs a command in a real terminal, as a person would. */
export function terminal(rig: Rig, [file, ...args]: string[], size = { cols: 120, rows: 40 }) {
  mendPty();
  const pty = spawn(file, args, { name: "xterm-256color", cwd: rig.project, env: rig.env, ...size });
  const screen = new headless.Terminal({ ...size, allowProposedApi: true });
  let exitCode: number | undefined;
  pty.onData((data) => screen.write(data));
  pty.onExit((exit) => (exitCode = exit.exitCode));
  onTestFinished(() => {
    if (exitCode === undefined) pty.kill();
  });
  const lines = () =>
    Array.from({ length: screen.buffer.active.length }, (_, row) =>
      screen.buffer.active.getLine(row).translateToString(),
    );
  return {
    press: (keys: string) => pty.write(keys),
    shows: (text: string) =>
      rig.explained(until(() => lines().some((line) => line.includes(text)), `the terminal to show ${text}`)),
    running: () => exitCode === undefined,
    exit: async () => (await until(() => exitCode !== undefined && { exitCode }, "the command to exit")).exitCode,
  };
}

export const relaygentIn = (rig: Rig, ...args: string[]) => terminal(rig, [process.execPath, rig.bin, ...args]);
