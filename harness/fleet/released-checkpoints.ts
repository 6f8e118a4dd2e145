import { existsSync } from "node:fs";
import { requireProject } from "../home/layout.ts";
import { findRepository, git, resolveRevision } from "../lib/git.ts";
import { findGeneration } from "../relay/record/generations.ts";
import type { Services } from "../relay/services.ts";
import type { Checkpoint } from "../work/checkpoints.ts";
import { addCheckpoint, workOf } from "../work/checkpoints.ts";
import { holdersOf, membersSince } from "./members.ts";

type Place = Pick<Checkpoint, "member" | "generation" | "folder" | "head">;
type Needs = Pick<Services, "db" | "cwd" | "home" | "trees">;

/**
 * Format 1 kept checkpoint N of each agent as a commit under `refs/relaygent/HOME/NAME/N` in its repository. This moves
 * them into the store. The refs go last, so that a move which is cut short is made again.
 */
export async function moveReleasedCheckpoints(needs: Needs): Promise<void> {
  const { db, cwd, home } = needs;
  const id = db.recall("home-id");
  if (!id) return;
  const folders = new Set([cwd, requireProject(home), ...membersSince(db, 0).map((member) => member.cwd)]);
  for (const folder of folders) {
    if (existsSync(folder) && (await findRepository(folder))) await moveFrom(needs, folder, `refs/relaygent/${id}`);
  }
  db.remember("home-id", undefined);
}

async function moveFrom({ db, cwd, trees }: Needs, repository: string, namespace: string): Promise<void> {
  const format = "--format=%(refname) %(tree) %(parent)";
  const lines = (await git(repository, ["for-each-ref", "--sort=version:refname", format, namespace])).split("\n");
  const refs = lines.filter(Boolean).map((line) => line.split(" ") as [ref: string, tree: string, head: string]);
  if (!refs.length) return;
  await trees.store.copyFrom(
    repository,
    refs.map(([, tree]) => tree),
  );
  const last = new Map<number, Place & { name: string; tree: string }>();
  const add = (
    place: Place,
    edit: { before: string; after: string | null; headBefore: string | null; since?: number },
  ): void => {
    if (workOf(db, place.member, place.generation, place.generation).length) return;
    db.durably(() => addCheckpoint(db, { kind: "work", ...place, ...edit, others: [] }));
  };
  for (const [ref, whole, parent] of refs) {
    const [name = "", number] = ref.split("/").slice(-2);
    const generation = Number(number);
    const holders = holdersOf(db, name);
    const holder = holders.findLast(({ firstGeneration }) => firstGeneration <= generation) ?? holders[0];
    const { id: member = 0, cwd: folder = cwd } = holder ?? {};
    // They were of the whole repository, and the store's are of the agent's folder.
    const within = existsSync(folder) ? await git(folder, ["rev-parse", "--show-prefix"]) : "";
    const tree = (within && (await resolveRevision(repository, `${whole}:${within}`))) || whole;
    const head = parent || null;
    const place = { member, generation, folder, head };
    const { tree: before = tree, head: headBefore = head, generation: since = generation } = last.get(member) ?? {};
    last.set(member, { ...place, name: holder?.name ?? name, tree });
    add(place, { before, after: tree, headBefore, ...(since < generation - 1 && { since }) });
  }
  // The generation that was under way ends with the files as they are next taken.
  for (const { name, tree, ...place } of last.values()) {
    const { generation: since, head: headBefore } = place;
    if (findGeneration(db, name, since + 1)) {
      add({ ...place, generation: since + 1 }, { before: tree, after: null, headBefore, since });
    }
  }
  await git(repository, ["update-ref", "--stdin"], { input: refs.map(([ref]) => `delete ${ref}\n`).join("") });
}
