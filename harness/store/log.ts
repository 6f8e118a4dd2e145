import { appendFileSync, existsSync, renameSync, statSync } from "node:fs";
import { type Logger, pino } from "pino";
import type { Secrets } from "../home/secrets.ts";

export type Log = Logger;

const MAX_BYTES = 5 << 20;
const OLD_FILES = 3;

export function openLog(file: string, secrets: Secrets, maxBytes = MAX_BYTES): Log {
  const write = (line: string): void => {
    try {
      if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > maxBytes) rotate(file);
      appendFileSync(file, `${secrets.stringify(JSON.parse(line))}\n`, { mode: 0o600 });
    } catch {
      // A full disk is reported through the database; the log has nowhere to say it.
    }
  };
  return pino({ base: null, formatters: { level: (level: string): object => ({ level }) } }, { write });
}

function rotate(file: string): void {
  for (let age = OLD_FILES; age >= 1; age--) {
    const newer = age === 1 ? file : `${file}.${age - 1}`;
    if (existsSync(newer)) renameSync(newer, `${file}.${age}`);
  }
}
