import { readFileSync, watch } from "node:fs";
import { basename } from "node:path";
import type { Home } from "../home/layout.ts";
import { codeOf } from "../lib/errors.ts";
import { formatTime } from "../lib/units.ts";
import { paint, print, write } from "./output.ts";

export function logs(home: Home, { lines, follow, json }: { lines: number; follow?: boolean; json?: boolean }): void {
  const wholeLinesIn = (file: string, from = 0): Buffer => {
    try {
      const bytes = readFileSync(file);
      return bytes.subarray(from, bytes.lastIndexOf("\n") + 1);
    } catch (error) {
      if (codeOf(error) === "ENOENT") return Buffer.alloc(0);
      throw error;
    }
  };
  const linesOf = (bytes: Buffer): string[] => bytes.toString().split("\n").filter(Boolean);
  const show = (all: string[]): void => all.forEach((line) => (json ? write(`${line}\n`) : print(readable(line))));
  const first = wholeLinesIn(home.log);
  show(lines ? linesOf(Buffer.concat([wholeLinesIn(`${home.log}.1`), first])).slice(-lines) : []);
  if (!follow) return;
  let offset = first.length;
  watch(home.logs, (_, name) => {
    if (name !== basename(home.log)) return;
    const current = wholeLinesIn(home.log);
    // A shorter file means that the log was rotated, and its last lines are in the older one.
    show(
      linesOf(
        current.length < offset
          ? Buffer.concat([wholeLinesIn(`${home.log}.1`, offset), current])
          : current.subarray(offset),
      ),
    );
    offset = current.length;
  });
}

function readable(line: string): string {
  try {
    const { time, level, msg } = JSON.parse(line) as { time: number; level: string; msg: string };
    const seconds = String(new Date(time).getSeconds()).padStart(2, "0");
    return `${paint("dim", `${formatTime(time)}:${seconds}`)} ${level === "info" ? "" : `${paint(level === "warn" ? "yellow" : "red", level)} `}${msg}`;
  } catch {
    return line;
  }
}
