import { once } from "node:events";
import type { Stats } from "node:fs";
import { basename, join, relative } from "node:path";
import { watch } from "chokidar";
import { makeAgentFolders } from "../memory/letters.ts";
import { DEATHS_FILE } from "../tmux/tmux.ts";
import type { Context } from "../verbs/verb.ts";
import { entriesOf } from "../work/workspace.ts";

/** An editor saves in several steps; notes are committed when they have been left alone, or at the latest after a minute. */
const SAVED_MS = 80;
const COMMIT = { quietMs: 3000, latestMs: 60_000 };

/**
 * Follows the config, the knowledge base and the deaths of panes, until the returned function is called.
 * Only folders are watched, however many notes there are.
 */
export async function watchHome(context: Context): Promise<() => Promise<void>> {
  const { home, runners, alerts, indexer } = context;
  const reloadConfig = debounced(context, SAVED_MS, () => context.reloadSettings());
  const reviewIntent = debounced(context, SAVED_MS, () => {
    // During work the next hook or the monitor reviews it, knowing which calls were running.
    const working = [...runners.values()].some(
      ({ agent: { current } }) => current?.stage === "busy" || current?.tasks.length,
    );
    if (!working) context.intent.review();
  });
  const syncTasks = debounced(context, SAVED_MS, () => context.reminders.syncTasks());
  const commit = debounced(context, COMMIT.quietMs, () => context.kb.commit("Update notes"), COMMIT.latestMs);
  const remakeFolders = debounced(context, SAVED_MS, () => {
    for (const name of runners.keys()) makeAgentFolders(home, name);
  });
  const checkPanes = debounced(context, 0, () => {
    for (const runner of runners.values()) runner.checkSessions();
    return context.jobs.check();
  });

  const changed = (path: string): void => {
    if (path === home.config) return reloadConfig();
    if (path === join(home.run, DEATHS_FILE)) return checkPanes();
    const note = relative(home.kb, path);
    if (/(^|\/)\./.test(note)) return;
    if (path === home.intent) reviewIntent();
    if (note === "tasks.md") syncTasks();
    if (/^(letters|agents)(\/[^/]+)?$/.test(note)) remakeFolders();
    context.kb.keepVersion(note);
    indexer.noteChanged(note);
    commit();
    context.changes.emit("notes");
  };
  // What was written into a new folder before it was watched raised no event.
  const added = (folder: string): void => {
    changed(folder);
    for (const { name } of entriesOf(folder)) context.kb.keepVersion(relative(home.kb, join(folder, name)));
  };
  const ignored = (path: string, stats?: Stats): boolean =>
    (path !== home.kb && path.startsWith(home.kb) && basename(path).startsWith(".")) || stats?.isFile() === true;
  const watchers = [
    watch(home.kb, { ignored, ignoreInitial: true, followSymlinks: false }).on("addDir", added),
    watch(home.run, { ignored, ignoreInitial: true, depth: 0 }),
    watch(home.root, { ignored, ignoreInitial: true, depth: 0 }),
  ];
  for (const watcher of watchers) {
    watcher.on("raw", (_, name, details) =>
      changed(join((details as { watchedPath: string }).watchedPath, name ?? "")),
    );
    watcher.on("error", (error) =>
      alerts.raise("watch", `Edits in ${home.root} may be noticed late: ${String(error)}`),
    );
  }
  await Promise.allSettled(watchers.map((watcher) => once(watcher, "ready")));
  return async () => {
    for (const watcher of watchers) await watcher.close();
  };
}

function debounced({ report }: Context, quietMs: number, work: () => unknown, latestMs = Infinity): () => void {
  let timer: NodeJS.Timeout | undefined;
  let firstAt: number | undefined;
  return () => {
    firstAt ??= Date.now();
    clearTimeout(timer);
    timer = setTimeout(
      () => {
        firstAt = undefined;
        Promise.resolve().then(work).catch(report);
      },
      Math.max(0, Math.min(quietMs, firstAt + latestMs - Date.now())),
    );
  };
}
