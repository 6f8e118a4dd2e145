import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { memberRunner } from "../../harness/daemon/members.ts";
import { addMember, saveMember } from "../../harness/fleet/members.ts";
import { planSpawn } from "../../harness/fleet/plan.ts";
import { addWorktree } from "../../harness/work/worktrees.ts";
import { gitIn, repository } from "./git.ts";
import { openHome, put } from "./setup.ts";

/** A home on a real repository, with no session: a test plays each agent's stretches of work itself. */
export function openProject(files: Record<string, string> = { "a.txt": "one\n" }, homeFiles = {}) {
  const home = openHome(homeFiles);
  const git = repository(home.cwd, files);
  const driverOf = (runner) => {
    const become = async (fields) => {
      Object.assign(runner.agent, fields);
      runner.timeline.follow(runner.agent, false);
      runner.holds.look();
      await runner.timeline.saved();
      runner.emit("change");
    };
    const driver = {
      runner,
      folder: runner.services.cwd,
      git: gitIn(runner.services.cwd),
      wake: (generation = runner.agent.generation) =>
        become({ generation, rest: null, current: { stage: "busy", tasks: [] } }),
      rest: (kind = "sleep") => become({ current: null, rest: { kind, reason: "", since: Date.now(), steps: 0 } }),
      async acts(generation: number, work: Record<string, string | Buffer> | (() => unknown)) {
        await driver.wake(generation);
        await (typeof work === "function" ? work() : put(driver.folder, work));
        await driver.rest();
      },
      commit(written: Record<string, string>) {
        put(driver.folder, written);
        driver.git("add", "-A");
        driver.git("commit", "-m", "Work");
      },
      /** Delivers what waits for it. */
      reads() {
        const { name } = runner.agent;
        const waiting = [...home.inbox.waiting(name)];
        home.inbox.markOffered(waiting);
        for (const { id, seal } of waiting) {
          home.inbox.confirm({ agent: name, generation: 1 }, `[end of message ${id} #${seal}]`, Date.now());
        }
        return waiting.map(({ body }) => body).join("\n");
      },
    };
    return driver;
  };
  const spawn = async (name: string, request = {}) => {
    const member = addMember(home.db, planSpawn(home, undefined, { name, prompt: "Work.", ...request }), undefined);
    const { path, branch, cwd } = await addWorktree(home, member);
    saveMember(home.db, Object.assign(member, { worktree: path, branch, cwd, ready: true }));
    home.runners.set(name, memberRunner(home, member));
    home.changes.emit("joined", home.runners.get(name));
    const driver = driverOf(home.runners.get(name));
    await driver.rest();
    return driver;
  };
  return Object.assign(home, {
    git,
    spawn,
    main: driverOf(home.runners.get("main")),
    read: (path: string) => readFileSync(join(home.cwd, path), "utf8"),
    alertTexts: () =>
      home.alerts
        .open()
        .map(({ text }) => text)
        .join("\n"),
    /** The added and removed lines. */
    lines: async (input) => (await home.verb("diff", input)).diff.match(/^[+-]\w.*/gm) ?? [],
  });
}

/** Each file's bytes, and whether it can be run. */
export function filesOf(folder: string) {
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) => !/^\.git(\/|$)/.test(path));
  const files = paths.filter((path) => statSync(join(folder, path)).isFile());
  const describe = (file: string) => `${statSync(file).mode & 0o100} ${readFileSync(file, "latin1")}`;
  return Object.fromEntries(files.map((path) => [path, describe(join(folder, path))]));
}
