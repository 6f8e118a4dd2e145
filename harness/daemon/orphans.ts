import { realpathSync } from "node:fs";
import { execa } from "execa";
import type { FinishedCall } from "../engines/engine.ts";
import { isInside } from "../lib/files.ts";
import { listProcesses } from "../lib/process-table.ts";
import { birthOf, signal, terminate } from "../lib/processes.ts";
import type { Runner } from "../relay/runner.ts";

const BACKGROUNDS = /(?<![&<>|])&(?![&>])/;

interface Orphan {
  pid: number;
  group: number;
  birth: string | undefined;
  session: string;
}

/**
 * macOS hides the environment of its own programs, so a shell loop whose parent has gone shows no mark. It is taken for
 * the session's if it began during a step that put something in the background, in the agent's folder, with no terminal.
 */
export function followOrphans(runner: Runner): void {
  const orphans = new Map<number, Orphan>();
  let lastStepAt = 0;
  const endLeft = (): void => {
    for (const orphan of orphans.values()) {
      if (orphan.session === runner.agent.current?.id) continue;
      orphans.delete(orphan.pid);
      runner.inBackground(end(orphan));
    }
  };
  const note = async (session: string, since: number): Promise<void> => {
    for (const { pid, group } of await orphansIn(runner.workspaceReader.folder(), since)) {
      orphans.set(pid, { pid, group, birth: birthOf(pid), session });
    }
    endLeft();
  };
  runner.on("change", endLeft).on("step", (calls: FinishedCall[], subagent) => {
    const { current } = runner.agent;
    const since = Math.max(lastStepAt, current?.since ?? 0);
    if (!subagent) lastStepAt = Date.now();
    const hasBackgrounded = calls.some(({ tool, input }) => tool === "Bash" && BACKGROUNDS.test(String(input.command)));
    if (current && hasBackgrounded) runner.inBackground(note(current.id, since));
  });
}

async function orphansIn(folder: string, since: number): Promise<{ pid: number; group: number }[]> {
  // One that leads its group has made itself a server, which others may use. `ps` gives ages in whole seconds.
  const found = (await listProcesses()).filter(
    ({ pid, parent, group, hasTerminal, startedAt, environment }) =>
      !environment && parent === 1 && group !== pid && !hasTerminal && startedAt >= since - 1000,
  );
  if (!found.length) return [];
  const args = ["-a", "-d", "cwd", "-Fpn", "-p", found.map(({ pid }) => pid).join()];
  const { stdout } = await execa("lsof", args, { reject: false, timeout: 10_000 });
  const folders = new Map(
    Array.from(stdout.matchAll(/^p(\d+)\n(?:f.*\n)?n(.*)/gm), ([, pid, path]) => [Number(pid), path]),
  );
  return found.filter(({ pid }) => isInside(realpathSync.native(folder), folders.get(pid) ?? "/"));
}

async function end({ pid, group, birth }: Orphan): Promise<void> {
  if (!birth || birthOf(pid) !== birth) return;
  signal(-group, "SIGTERM");
  await terminate(pid, 1000, 2000);
}
