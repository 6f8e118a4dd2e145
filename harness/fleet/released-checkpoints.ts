import { existsSync } from "node:fs";
import { requireProject } from "../home/layout.ts";
import { findRepository, git, resolveRevision } from "../lib/git.ts";
import { findGeneration } from "../relay/record/generations.ts";
import type { Services } from "../relay/services.ts";
import { addCheckpoint, workOf } from "../work/checkpoints.ts";
import { holdersOf, membersSince } from "./members.ts";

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
  const last = new Map<number, { tree: string; head: string | null }>();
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
    const before = last.get(member) ?? { tree, head };
    last.set(member, { tree, head });
    if (workOf(db, member, generation, generation).length) continue;
    const at = findGeneration(db, holder?.name ?? name, Math.max(1, generation))?.startedAt;
    const work = { kind: "work", member, generation, at, folder, head, headBefore: before.head } as const;
    db.durably(() => addCheckpoint(db, { ...work, before: before.tree, after: tree, others: [] }));
  }
  await git(repository, ["update-ref", "--stdin"], { input: refs.map(([ref]) => `delete ${ref}\n`).join("") });
}
