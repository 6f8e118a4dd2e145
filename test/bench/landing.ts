import { join } from "node:path";
import { createFleet } from "../support/fleet.ts";
import { bash } from "../support/rig.ts";
import { delay } from "../support/wait.ts";
import { compare, inTurns, largeProject, timeCommand, timed, withRigs } from "./kit.ts";

export const landing = () =>
  withRigs(async (create) => {
    const rig = await createFleet({}, create);
    rig.repository();
    largeProject(rig);
    const git = (...args: string[]) => rig.git(rig.project, ...args);
    git("config", "gc.auto", "0");
    git("repack", "-adq");
    rig.tell("main", bash("for n in 0 1 2 3 4; do echo more >> part-$n/$n.txt; done; git commit -qam Work"));
    await rig.start();
    await rig.reach("asleep", 1, 300_000);
    const work = git("rev-parse", "HEAD");
    await rig.handOff();
    const { cwd } = await rig.api("spawn", { name: "nova", worktree: true, prompt: "Wait." });
    await rig.is("nova", "asleep");
    const plain = join(rig.root, "plain");
    git("worktree", "add", "-b", "plain", plain);
    // Git reads a file again for as long as its index is no newer.
    await delay(2000);
    for (const folder of [rig.project, cwd, plain]) rig.git(folder, "status");

    let count = 0;
    const diverge = (folder: string) => {
      for (const each of [folder, rig.project]) {
        rig.write(join(each, `part-7/new-${++count}.txt`), "New.\n");
        rig.git(each, "add", `part-7/new-${count}.txt`);
        rig.git(each, "commit", "-m", "More");
      }
    };
    const [landed, merged] = await inTurns(7, [
      () => (diverge(cwd), timeCommand(rig, "land", "nova")),
      () => {
        diverge(plain);
        return timed(() => {
          rig.git(plain, "status", "--porcelain");
          rig.git(plain, "merge", "--no-edit", "trunk");
          git("merge", "--ff-only", "plain");
        });
      },
    ]);
    compare("`land` beyond its checks, on 50,000 files", landed, merged, "git's status, merge and fast-forward", 3);

    const [undone, reverted] = await inTurns(7, [
      async () => {
        let checkpoint: number;
        const ms = await timed(async () => ({ checkpoint } = await rig.json("undo", "1")));
        await rig.api("undo", { checkpoint });
        git("status");
        return ms;
      },
      async () => {
        const ms = await timed(() => {
          git("add", "-A");
          git("write-tree");
          git("revert", "--no-commit", work);
        });
        git("revert", "--abort");
        return ms;
      },
    ]);
    compare("`undo` on 50,000 files", undone, reverted, "git's add, write-tree and revert", 3);
  });
