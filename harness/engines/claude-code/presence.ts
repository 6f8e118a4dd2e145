import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { RelayError } from "../../lib/errors.ts";
import { pathsIn } from "../../lib/files.ts";
import type { Screen } from "../../tmux/tmux.ts";
import type { Running } from "../engine.ts";
import { confinedConfigOf } from "./confined.ts";
import { configFolder, readJson } from "./user-settings.ts";

const STATUSES = { idle: "idle", shell: "idle", busy: "busy", waiting: "waiting" } as const;

interface Registration {
  status?: keyof typeof STATUSES;
  messagingSocketPath?: string;
}

export function presence(pid: number, session?: Running): "idle" | "busy" | "waiting" | undefined {
  const status = registration(pid, session)?.status;
  return status && STATUSES[status];
}

export function look({ text }: Screen): "empty-prompt" | "draft" | "dialog" | "other" {
  const lines = text.split("\n");
  const isRule = (line = ""): boolean => line.startsWith("────");
  const bottom = lines.findLastIndex((line) => isRule(line));
  const top = lines.slice(0, Math.max(bottom, 0)).findLastIndex((line) => isRule(line));
  const footer = lines.slice(bottom + 1).join("\n");
  if (/(Enter|Esc) to (confirm|cancel|continue|select|exit)|^\s*❯ \d+\. /im.test(footer)) return "dialog";
  if (top < 0 || !/^[❯!]/.test(lines[top + 1] ?? "") || /search prompts|transcript/i.test(footer)) return "other";
  return bottom === top + 2 && lines[top + 1]?.trim() === "❯" ? "empty-prompt" : "draft";
}

export async function post(pid: number, line: string, session?: Running): Promise<void> {
  const path = registration(pid, session)?.messagingSocketPath;
  if (!path) throw new RelayError("The session has no inbox socket.");
  const socket = connect(path).on("error", () => undefined);
  await once(socket, "connect");
  socket.end(`${JSON.stringify({ type: "user", message: { role: "user", content: line } })}\n`).resume();
}

/** In a sandbox the process has another number, and is the first to have registered in its own folder. */
function registration(pid: number, session: Running | undefined): Registration | null | undefined {
  const own = session ? pathsIn(join(confinedConfigOf(session.folder), "sessions")) : [];
  const [first] = own
    .filter((path) => path.endsWith(".json"))
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  return readJson<Registration>(first ?? join(configFolder(), "sessions", `${pid}.json`));
}
