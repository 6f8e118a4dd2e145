import { statSync } from "node:fs";
import { open } from "node:fs/promises";
import { setTimeout as delay } from "node:timers/promises";
import type { Engine, Entry, Todo } from "../../engines/engine.ts";
import { clip, tail } from "../../lib/text.ts";
import type { Origin } from "../../store/events.ts";
import type { Services } from "../services.ts";
import { PREFIX } from "../texts.ts";
import { updateGeneration } from "./generations.ts";
import { recordSpend } from "./spending.ts";
import { offsetOf, saveOffset } from "./transcripts.ts";

declare module "../../store/facts.ts" {
  interface Facts {
    todos: { generation: number; todos: Todo[] }[];
  }
}

type Uses = Pick<Services, "db" | "secrets" | "assignment" | "events" | "inbox" | "config">;

/** Small, so that a hook never waits long behind a backlog. */
const CHUNK_BYTES = 64 << 10;
/** With this much still to read, the recorder rests between chunks and leaves the processor to the sessions. */
const BACKLOG_BYTES = 1 << 20;
const REST_PER_WORK = 4;
/** Longer texts keep their start and their end. */
const MAX_TEXT_CHARS = 32_000;

type Recorded = Origin & { engine: Engine };

/**
 * Copies what is new in a transcript into the record: activity, spend, receipts and todos. Each chunk is stored
 * with its offset in one transaction, so a kill at any moment neither loses nor repeats a line.
 */
export async function record(
  services: Uses,
  origin: Recorded,
  path: string,
  { subagent, seen }: { subagent?: string; seen?: (entry: Entry, subagent?: string) => void } = {},
): Promise<boolean> {
  const { db, secrets } = services;
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  let offset = offsetOf(db, path);
  if (size === offset || !size) return false;
  if (size < offset) offset = 0;
  secrets.refresh();
  for await (const lines of wholeLines(path, offset, size)) {
    const start = performance.now();
    const entries = lines
      .toString()
      .split("\n")
      .flatMap((line) => (line ? origin.engine.parseLine(line) : []))
      .filter((entry) => !isInherited(services, entry));
    offset += lines.length;
    db.transaction(() => {
      for (const entry of entries) store(services, origin, entry, subagent);
      saveOffset(db, path, offset);
    });
    for (const entry of entries) seen?.(entry, subagent);
    if (size - offset > BACKLOG_BYTES) await delay(Math.min(20, REST_PER_WORK * (performance.now() - start)));
  }
  return true;
}

/** A fork's transcript starts with its source's. That is already in the record, unless the owner began it by hand. */
function isInherited({ assignment }: Uses, { at, kind }: Entry): boolean {
  if (!assignment?.fork || at >= assignment.spawnedAt) return false;
  return !assignment.fork.adopted || (kind !== "typed" && kind !== "said" && kind !== "todos");
}

/** Runs of whole lines, in one buffer that is reused: a new one for each would swell the daemon during a backlog. */
async function* wholeLines(path: string, from: number, to: number): AsyncGenerator<Buffer> {
  const file = await open(path);
  try {
    let buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    for (let position = from, wanted = CHUNK_BYTES; position < to; ) {
      if (wanted > buffer.length) buffer = Buffer.allocUnsafe(wanted);
      const { bytesRead } = await file.read(buffer, 0, Math.min(wanted, to - position), position);
      const end = buffer.subarray(0, bytesRead).lastIndexOf("\n") + 1;
      if (!end && bytesRead < wanted) return;
      if (end) yield buffer.subarray(0, end);
      position += end;
      wanted = end ? CHUNK_BYTES : wanted * 2;
    }
  } finally {
    await file.close();
  }
}

/** The todo list that a generation kept in its session. */
export function todosOf({ db }: Pick<Services, "db">, { agent, generation }: Origin): Todo[] {
  const kept = db.recall("todos", agent) ?? [];
  return kept.find((list) => list.generation === generation)?.todos ?? [];
}

function store(services: Uses, origin: Recorded, entry: Entry, subagent: string | undefined): void {
  const { events, inbox, secrets } = services;
  const { at } = entry;
  // Masked before it is cut, so that no half of a secret is left.
  const kept = (text: string): string => (text.length > MAX_TEXT_CHARS ? shorten(secrets.mask(text)) : text);
  switch (entry.kind) {
    case "reply":
      return recordSpend(services, origin, entry.spend, at, subagent ? null : entry.fill);
    case "said":
      return events.add(origin, "said", { text: kept(entry.text), subagent }, at);
    case "call": {
      const { tool, input, edit } = entry.call;
      // The value that this tool is given may never be stored, and then no mask would know it.
      const text = tool.endsWith("secrets_set") ? `name: ${String(input.name)}` : describe(input);
      const label = origin.engine.labelOf(tool, JSON.parse(secrets.stringify(input)));
      return events.add(
        origin,
        "call",
        {
          id: entry.id,
          tool,
          label,
          text: kept(text),
          edit: edit && { before: kept(edit.before), after: kept(edit.after) },
          subagent,
        },
        at,
      );
    }
    case "result": {
      const { id, text, failed, patch } = entry;
      return events.add(origin, "result", { id, text: kept(text), failed, patch: patch && kept(patch), subagent }, at);
    }
    case "context":
      return subagent ? undefined : inbox.confirm(origin, entry.text, at);
    case "typed":
      return subagent || entry.text.startsWith(PREFIX) ? undefined : inbox.keepTyped(origin, entry.text, at);
    case "moved":
      return subagent ? undefined : updateGeneration(services.db, origin, { folder: entry.folder });
    case "todos":
      return subagent ? undefined : updateTodos(services, origin, entry);
    default:
      return;
  }
}

function updateTodos(services: Uses, origin: Origin, { todos, replace }: Extract<Entry, { kind: "todos" }>): void {
  const list = new Map((replace ? [] : todosOf(services, origin)).map((todo) => [todo.id, todo]));
  for (const todo of todos) list.set(todo.id, { ...list.get(todo.id), ...todo });
  const [previous, { generation }] = [origin.generation - 1, origin];
  const kept = [
    { generation: previous, todos: todosOf(services, { ...origin, generation: previous }) },
    { generation, todos: [...list.values()] },
  ];
  services.db.remember("todos", kept, origin.agent);
}

function describe(input: Record<string, unknown>): string {
  const lines = Object.entries(input).map(
    ([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return lines.join("\n");
}

function shorten(text: string): string {
  return text.length > MAX_TEXT_CHARS
    ? `${clip(text, MAX_TEXT_CHARS * 0.75)}\n${tail(text, MAX_TEXT_CHARS * 0.25)}`
    : text;
}
