import { createHash, randomUUID } from "node:crypto";
import { createWriteStream, existsSync } from "node:fs";
import { mkdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { DESCRIPTIONS, type Platform } from "../config/chat.ts";
import { limited, safeName, shareable } from "../home/attachments.ts";
import { RelayError } from "../lib/errors.ts";
import { nameOf, type Place } from "./access.ts";
import { type Attachment, ChatError } from "./adapter.ts";
import type { Staged } from "./outbox.ts";
import type { Needs } from "./parts.ts";

export type DownloadNeeds = Needs<"config" | "home" | "adapter">;
type StageNeeds = Needs<"home" | "secrets">;

export function describeFile({ name, size }: Attachment): string {
  return `${safeName(name)} (${sizeOf(size)})`;
}

/** Saves an attachment where agents may read it, and returns its path. */
export async function download(
  parts: DownloadNeeds,
  message: Place & { id: string },
  file: Attachment,
): Promise<string> {
  const { config, home } = parts;
  const hash = createHash("sha256").update(`${nameOf(message, message.id)} ${file.id}`);
  const name = safeName(file.name);
  const path = join(home.files, "attachments", hash.digest("hex").slice(0, 12), name);
  if (existsSync(path)) return path;
  const most = config.chat.max_download_mb * 1e6;
  const tooLarge = new ChatError("refused", `${name} is larger than chat.max_download_mb (${sizeOf(most)})`);
  if (file.size > most) throw tooLarge;
  const { ok, status, body } = await (await parts.adapter(message.platform)).download(message, file);
  if (!ok || !body) throw new ChatError(status < 429 ? "refused" : "passing", `the download ended with HTTP ${status}`);
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  try {
    await pipeline(limited(body, most, tooLarge), createWriteStream(draft, { mode: 0o600 }));
    await rename(draft, path);
    return path;
  } finally {
    await rm(draft, { force: true });
  }
}

/** Checks all the files, and copies them for the outbox. `cwd` is the sending agent's folder. */
export async function stage(parts: StageNeeds, cwd: string, paths: string[], platform: Platform): Promise<Staged[]> {
  const folder = parts.home.outbox;
  const staged: Staged[] = [];
  try {
    for (const given of paths) {
      const data = await sendable(parts, cwd, given, DESCRIPTIONS[platform].maxFileBytes);
      const path = join(folder, randomUUID());
      staged.push({ path, name: safeName(basename(given)) });
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await writeFile(path, data, { mode: 0o600, flush: true });
    }
    return staged;
  } catch (error) {
    await discard(staged);
    throw error;
  }
}

export async function discard(files: Staged[] = []): Promise<void> {
  await Promise.all(files.map(({ path }) => rm(path, { force: true })));
}

async function sendable({ home, secrets }: StageNeeds, cwd: string, given: string, maxBytes: number): Promise<Buffer> {
  const refuse = (why: string, remedy = ""): RelayError =>
    new RelayError(`${given} ${why}.`, `${remedy} Nothing was sent.`.trim());
  const path = shareable(given, cwd, home);
  const stats = await stat(path);
  if (!stats.size) throw refuse("is empty");
  if (stats.size > maxBytes) throw refuse(`has ${sizeOf(stats.size)}, and this chat takes ${sizeOf(maxBytes)}`);
  const data = await readFile(path);
  // This also finds a copy of, or a hard link to, the token and the settings.
  const text = data.toString();
  if (secrets.mask(text) !== text) throw refuse("holds a token or a stored secret", "Send a copy without it.");
  return data;
}

function sizeOf(bytes: number): string {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1000)} KB` : `${Number((bytes / 1e6).toFixed(1))} MB`;
}
