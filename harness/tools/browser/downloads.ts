import { createWriteStream, readdirSync, statSync } from "node:fs";
import { rename, rm, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { unescape } from "node:querystring";
import { pipeline } from "node:stream/promises";
import type { BrowserContext, Download } from "playwright-core";
import { limited, placeFor } from "../../home/attachments.ts";
import { messageOf, RelayError } from "../../lib/errors.ts";
import { allowedUrl, refusedHost } from "./addresses.ts";
import type { Settings } from "./protocol.ts";

const FETCH_MS = 120_000;
const MAX_REDIRECTS = 10;
const SIZE_CHECK_MS = 500;

/** Keeps a file that a page has sent, and says what became of it. */
export async function keepDownload(
  download: Download,
  incoming: string,
  { downloads, maxDownloadBytes }: Settings,
): Promise<string> {
  let isTooLarge = false;
  // Playwright tells neither a download's progress nor which file is its own, so all that are under way count together.
  const guard = setInterval(() => {
    isTooLarge ||= bytesIn(incoming) > maxDownloadBytes;
    if (isTooLarge) void download.cancel();
  }, SIZE_CHECK_MS);
  try {
    const finished = await download.path().finally(() => clearInterval(guard));
    const path = placeFor(downloads, download.suggestedFilename());
    await rename(finished, path);
    return await saved(path);
  } catch (error) {
    return `A download failed: ${(isTooLarge ? tooLarge(maxDownloadBytes).message : messageOf(error)).split("\n")[0]}`;
  }
}

/** Saves what the browser would only show, such as a picture or a PDF, with its cookies and straight to disk. */
export async function fetchFile(context: BrowserContext, given: string, settings: Settings): Promise<string> {
  const signal = AbortSignal.timeout(FETCH_MS);
  let url = allowedUrl(given, settings.closed);
  for (let hops = 0; hops < MAX_REDIRECTS; hops++) {
    const refused = settings.confined && refusedHost(url, settings.confined.shared);
    if (refused) throw new RelayError(`The sandbox refused ${refused}.`, "The owner can `relaygent allow` it.");
    const cookie = (await context.cookies(url)).map(({ name, value }) => `${name}=${value}`).join("; ");
    const { ok, status, headers, body } = await fetch(url, { headers: { cookie }, redirect: "manual", signal });
    const location = !ok && headers.get("location");
    if (!ok) await body?.cancel();
    if (location) {
      url = allowedUrl(new URL(location, url).href, settings.closed);
      continue;
    }
    if (!ok || !body) throw new RelayError(`The server answered with status ${status}, so nothing was saved.`);
    const named = /filename="?([^";]+)/.exec(headers.get("content-disposition") ?? "")?.[1];
    const path = placeFor(settings.downloads, named ?? unescape(basename(new URL(url).pathname)));
    await pipeline(
      limited(body, settings.maxDownloadBytes, tooLarge(settings.maxDownloadBytes)),
      createWriteStream(path, { mode: 0o600 }),
    ).catch(async (error: unknown) => {
      await rm(path, { force: true });
      throw error;
    });
    return saved(path);
  }
  throw new RelayError(`The address redirects more than ${MAX_REDIRECTS} times.`);
}

async function saved(path: string): Promise<string> {
  return `Downloaded ${(await stat(path)).size} bytes to ${path}`;
}

function bytesIn(folder: string): number {
  return readdirSync(folder).reduce(
    (sum, name) => sum + (statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0),
    0,
  );
}

function tooLarge(bytes: number): RelayError {
  return new RelayError(`It is larger than browser.max_download_mb (${bytes / 1e6}), so nothing was saved.`);
}
