import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pathsIn, readText, writeAtomic } from "../../lib/files.ts";
import { labelOf } from "../calls.ts";
import { OWN } from "../confined.ts";
import type { Description } from "../description.ts";
import type { Engine, Entry, Launch, Reading, Signal } from "../engine.ts";
import { environmentOf, sessionFile, toolTimeoutMs } from "../launch.ts";
import { fillReaders, parseJson } from "../lines.ts";
import type { EngineName } from "../list.ts";
import { examinePermissions, writeRules } from "../permissions/rules.ts";
import { examineProgram } from "../program.ts";
import { BRIEF_VARIABLE, type Brief, FILES } from "./protocol.ts";

type Own = "lacks" | "signIn" | "prepare" | "needs" | "privatePaths";

/**
 * The daemon's half of an engine that loads code of ours. That code, on `bridge.ts`, sends signals as they are and
 * keeps a journal of entries, so there is nothing to translate here. It compacts `reserve` tokens short of the window.
 */
export function bridged(description: Description<EngineName>, reserve: number): Omit<Engine, Own> {
  return {
    name: description.name,
    title: description.title,
    replyLimit: 10_000,
    postDelayMs: 0,
    examine: async (config, cwd) => [
      await examineProgram(description, config, cwd),
      examinePermissions(config, cwd, false),
    ],
    compactionPoint: (_, window) => Math.max(window - reserve, window / 2),
    parseSignal: (body) => (typeof (body as Signal | null)?.kind === "string" ? (body as Signal) : undefined),
    formatReply: (_, reply) => reply,
    ...fillReaders(readingIn),
    parseLine(line) {
      const entry = parseJson<Entry>(line);
      return typeof entry?.kind === "string" ? [entry] : [];
    },
    labelOf,
    subagentTranscripts: (journal) => pathsIn(dirname(journal)).filter((path) => basename(path).startsWith("agent-")),
    presence(_, session) {
      const said = session && readText(join(session.folder, FILES.presence));
      return said === "idle" || said === "busy" || said === "waiting" ? said : undefined;
    },
    // The bridge takes our line from a file, so nothing is ever typed.
    look: () => "other",
    post: async (_, line, { folder }) => writeAtomic(join(folder, FILES.wake), line),
  };
}

/** Writes what the bridge needs, and returns the session's environment. */
export function brief(launch: Launch): Record<string, string> {
  const { folder, url, token, parts, prompt, resume, conversation, fork } = launch;
  writeRules(launch);
  mkdirSync(join(folder, OWN), { recursive: true });
  const written: Brief = {
    folder,
    url,
    token,
    parts,
    prompt,
    resumes: resume ? conversation : null,
    forks: fork?.conversation ?? null,
    toolTimeoutMs: toolTimeoutMs(launch),
    instructions: sessionFile(launch, "system.md", launch.systemPrompt),
    // The record knows a file by its path, and a folder's name may come round again.
    journals: join(folder, OWN, randomUUID()),
  };
  return { ...environmentOf(launch), [BRIEF_VARIABLE]: sessionFile(launch, "brief.json", JSON.stringify(written)) };
}

function readingIn(line: Buffer): Reading | undefined {
  const entry = line.includes('"reply"') || line.includes('"compacted"') ? parseJson<Entry>(line) : undefined;
  if (entry?.kind === "compacted") return { tokens: null, output: 0, at: entry.at };
  if (entry?.kind !== "reply" || !entry.fill) return undefined;
  return { tokens: entry.fill, output: entry.spend.output, at: entry.at, cacheMs: 300_000 };
}
