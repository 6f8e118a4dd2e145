import { setTimeout as delay } from "node:timers/promises";
import { execa } from "execa";
import { publicEnvironment } from "../lib/environment.ts";
import { messageOf } from "../lib/errors.ts";
import { signal } from "../lib/processes.ts";
import { oneLine, tail } from "../lib/text.ts";
import type { InTurn } from "../lib/turns.ts";
import { parseDuration } from "../lib/units.ts";
import { type Attachment, ChatError, retryDelayMs } from "./adapter.ts";
import { type DownloadNeeds, download } from "./files.ts";
import type { Entry } from "./messages.ts";
import type { Needs } from "./parts.ts";

export type VoiceNeeds = DownloadNeeds & Needs<"cwd" | "secrets" | "alerts">;

const DOWNLOAD_TRIES = 5;
const MAX_TRANSCRIPT_BYTES = 1 << 20;

/** A voice note in words. It never fails: the agent is told what went wrong, and keeps the file if there is one. */
export async function voiceNoteText(
  parts: VoiceNeeds,
  entry: Entry,
  note: Attachment,
  inTurn: InTurn,
): Promise<string> {
  let file = "";
  try {
    // One at a time, since a transcriber takes all the cores that it finds.
    const words = await inTurn(async () => transcribe(parts, (file = await fetchNote(parts, entry, note))));
    parts.alerts.clear("voice");
    return `[voice transcript] ${words}\n[audio: ${file}]`;
  } catch (error) {
    const why = parts.secrets.mask(messageOf(error));
    if (file && parts.config.voice.command) parts.alerts.raise("voice", `A voice note was not transcribed: ${why}`);
    return `[voice note, not transcribed: ${why}]\n${file ? `[audio: ${file}]` : "[`download_attachment` tries again]"}`;
  }
}

async function fetchNote(parts: DownloadNeeds, entry: Entry, note: Attachment): Promise<string> {
  for (let tries = 1; ; tries++) {
    try {
      return await download(parts, entry, note);
    } catch (error) {
      const { kind, retryMs } = ChatError.from(error);
      if (kind !== "passing" || tries === DOWNLOAD_TRIES) throw error;
      await delay(retryMs ?? retryDelayMs(tries));
    }
  }
}

async function transcribe({ config, cwd }: Needs<"config" | "cwd">, file: string): Promise<string> {
  const { command, timeout } = config.voice;
  if (!command) throw new Error("voice.command is not set");
  // In a group of its own, so that a whole pipeline can be ended. The name is an argument, never part of the command.
  const running = execa("/bin/sh", ["-c", command, "sh", file], {
    cwd,
    env: publicEnvironment(),
    extendEnv: false,
    stdin: "ignore",
    detached: true,
    reject: false,
    maxBuffer: MAX_TRANSCRIPT_BYTES,
  });
  let late = false;
  const limit = setTimeout(() => {
    late = true;
    if (running.pid) signal(-running.pid, "SIGKILL");
  }, parseDuration(timeout));
  const { stdout, stderr, failed, exitCode } = await running.finally(() => clearTimeout(limit));
  if (late) throw new Error(`voice.command took longer than ${timeout}`);
  if (failed) throw new Error(`voice.command ended with ${exitCode ?? "a signal"}: ${oneLine(tail(stderr, 200), 200)}`);
  return stdout.replace(/\s+/g, " ").trim() || "(no words were recognised)";
}
