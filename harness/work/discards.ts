import { join } from "node:path";
import { DISCARDING } from "../engines/calls.ts";
import type { Call } from "../engines/engine.ts";
import { messageOf } from "../lib/errors.ts";
import { gitEntries, resolveRevision } from "../lib/git.ts";
import { firstLines, oneLine } from "../lib/text.ts";
import { within } from "../lib/waiting.ts";
import type { Agent } from "../relay/lifecycle/agent.ts";
import type { Services } from "../relay/services.ts";
import { changedAt, wasWriting } from "./authorship.ts";
import { addCheckpoint, workOf } from "./checkpoints.ts";
import type { FolderState, Timeline } from "./timeline.ts";
import { mapInSlices, uncommittedIn } from "./workspace.ts";

/** A hook gives up after a minute. */
const HOOK_MS = 25_000;
/** Older edits are still known by the time at which their file changed. */
const RECENT = 20;

interface Uses {
  agent: Agent;
  timeline: Timeline;
  services: Pick<Services, "db" | "events" | "trees" | "alerts" | "config" | "log">;
}

interface Before extends FolderState {
  /** The uncommitted files, and when each last changed. */
  uncommitted: Map<string, number | undefined>;
}

/** Takes a checkpoint before a command that discards work, and tells the owner if an edit of theirs went with it. */
export class Discards {
  readonly #runner: Uses;
  #pending: { command: string; state: Promise<Before | undefined> }[] = [];

  constructor(runner: Uses) {
    this.#runner = runner;
  }

  /** An engine may tell of one call several times. */
  async before({ tool, input }: Call): Promise<void> {
    const command = String(input.command);
    if (tool !== "Bash" || !mayDiscard(command) || !this.#runner.services.config.memory.checkpoints) return;
    const known = this.#pending.find((each) => each.command === command);
    const state = known?.state ?? this.#take().catch((error: unknown) => this.#fail(error));
    if (!known) this.#pending.push({ command, state });
    await within(HOOK_MS, state);
  }

  /** At the end of a step or a turn. `catchUp` brings the record of the agent's calls up to date. */
  async after(catchUp: () => Promise<unknown>): Promise<void> {
    if (!this.#pending.length) return;
    const pending = this.#pending.splice(0);
    const look = async (): Promise<void> => {
      const told = new Set<string>();
      for (const { command, state } of pending) {
        const before = await state;
        if (before?.uncommitted.size) await this.#compare(command, before, told, catchUp);
      }
    };
    await within(
      HOOK_MS,
      look().catch((error: unknown) => this.#fail(error)),
    );
  }

  async #take(): Promise<Before | undefined> {
    const state = await this.#runner.timeline.take();
    if (!state) return undefined;
    const paths = [...(await uncommittedIn(state.folder)).keys()];
    const times = await mapInSlices(paths, (path) => [path, changedAt(join(state.folder, path))] as const);
    return { ...state, uncommitted: new Map(times) };
  }

  async #compare(command: string, before: Before, told: Set<string>, catchUp: () => Promise<unknown>): Promise<void> {
    const { agent, timeline, services } = this.#runner;
    const { db, events, trees, alerts } = services;
    const { folder } = before;
    const now = await timeline.take(folder);
    const changed = now ? await trees.changes(before.tree, now.tree, []) : [];
    const touched = changed.filter(({ path, before: had }) => had && before.uncommitted.has(path) && !told.has(path));
    if (!now || !touched.length) return;
    const [still, earlier] = await Promise.all([uncommittedIn(folder), this.#editsOfOthers(before), catchUp()]);
    const kept = new Set(changed.map(({ after }) => after));
    const lost = touched.filter(({ path, before: had, after }) => {
      // A file that is still modified has been edited further, and one whose content is elsewhere has been moved.
      if ((after && still.has(path)) || kept.has(had)) return false;
      return earlier.has(path) || !wasWriting(events, agent.name, before.uncommitted.get(path) ?? 0);
    });
    if (!lost.length) return;
    const files = lost.map(({ path }) => path);
    for (const path of files) told.add(path);
    const edit = { before: await trees.without(now.tree, lost), after: now.tree };
    const place = { member: timeline.member, generation: agent.generation, folder, head: now.head };
    const id = db.durably(() => addCheckpoint(db, { kind: "discard", ...place, ...edit, files }));
    alerts.raise(
      `discarded:${id}`,
      `${agent.name} ran \`${oneLine(command, 200)}\`, which discarded edits that it had not made, in ${firstLines(files, 20).join(", ")}. \`relaygent undo @${id}\` brings them back.`,
    );
  }

  /** The files that someone else changed while the agent was not acting, and that have not been committed since. */
  async #editsOfOthers({ folder, head }: Before): Promise<Set<string>> {
    const { timeline, services } = this.#runner;
    const paths = new Set<string>();
    const stretches = workOf(services.db, timeline.member).filter(
      (each) => each.others.length && each.folder === folder,
    );
    for (const { others, headBefore } of stretches.slice(-RECENT)) {
      const args = ["diff-tree", "-r", "-z", "--name-only", "--relative", `${headBefore}`, `${head}`];
      const isMoved =
        head && headBefore && head !== headBefore && (await resolveRevision(folder, `${headBefore}^{tree}`));
      const committed = new Set(isMoved ? await gitEntries(folder, args) : []);
      for (const path of others) if (!committed.has(path)) paths.add(path);
    }
    return paths;
  }

  #fail(error: unknown): undefined {
    const { agent, services } = this.#runner;
    const problem = `No checkpoint of ${agent.name} was made for a command that discards work: ${messageOf(error)}`;
    services.alerts.raise(`checkpoint:${agent.name}`, problem);
    return undefined;
  }
}

export function mayDiscard(command: string): boolean {
  return DISCARDING.some((words) => {
    let at = 0;
    return words.split("*").every((part) => (at = command.indexOf(part, at)) >= 0);
  });
}
