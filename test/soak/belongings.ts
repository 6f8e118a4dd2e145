import { execFileSync, spawn } from "node:child_process";
import { existsSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { isAlive } from "../../harness/lib/processes.ts";
import type { Rig } from "../support/rig.ts";

const contentOf = (path: string) => (existsSync(path) ? readFileSync(path, "base64") : "gone");

/** The owner's processes and files, which must be as they were when the soak is over. */
export class Belongings {
  /** By pid, what each is. */
  readonly processes = new Map<number, string>();
  readonly #files = new Map<string, string>();
  readonly #rig: Rig;

  /** Makes a project in the middle of the owner's work. Its filter hangs while the file `hang` exists. */
  constructor(rig: Rig) {
    this.#rig = rig;
    const git = (...args: string[]) => rig.git(rig.project, ...args);
    const inProject = (name: string, content = `${name}\n`) => rig.write(join(rig.project, name), content);
    git("init", "--initial-branch=main");
    git("config", "filter.slow.clean", `if [ -e ${rig.env.HOME}/hang ]; then HUNG=${rig.root} sleep 1000; fi; cat`);
    const files = [
      inProject(".gitattributes", "*.bin filter=slow\n"),
      inProject(".claude/settings.json", '{ "env": { "OF_THE_PROJECT": "1" } }\n'),
      inProject("edited.txt"),
      inProject("tracked.bin"),
    ];
    git("add", ".");
    git("commit", "-m", "Begin");
    files.push(inProject("staged.txt"));
    git("add", "staged.txt");
    inProject("edited.txt", "Not saved in git.\n");
    // With another time than the index has, `git status` must put it through the filter.
    utimesSync(join(rig.project, "tracked.bin"), 1000, 1000);
    files.push(
      inProject("untracked.bin"),
      ...["config", "index", "HEAD", "refs/heads/main"].map((name) => join(rig.project, ".git", name)),
      rig.write(join(rig.env.HOME, ".gitconfig"), "[user]\n\tname = Test\n\temail = test@localhost\n"),
      rig.write(join(rig.claudeConfig, "settings.json"), '{ "env": { "OF_THE_USER": "1" } }\n'),
    );
    this.keep(...files);
    const { pid } = spawn("sleep", ["100000"], { cwd: rig.project, env: rig.env, stdio: "ignore" });
    this.processes.set(pid, "the owner's process in the project");
  }

  keep(...paths: string[]) {
    for (const path of paths) this.#files.set(path, contentOf(path));
  }

  /** Adds a session of the owner's to a tmux server that is running. */
  joinServer(socket: string) {
    const create = ["new-session", "-dPF", "#{pid} #{pane_pid}", "-s", "owners", "exec sleep 100000"];
    const printed = execFileSync("tmux", ["-N", "-S", socket, ...create], { env: this.#rig.env, encoding: "utf8" });
    const [server, pane] = printed.split(" ").map(Number);
    this.processes.set(server, `the tmux server at ${socket}`).set(pane, `the owner's session at ${socket}`);
  }

  judge() {
    const problems = [
      ...[...this.processes].flatMap(([pid, what]) => (isAlive(pid) ? [] : `${what} was ended`)),
      ...[...this.#files].flatMap(([path, content]) => (contentOf(path) === content ? [] : `${path} was changed`)),
    ];
    const figures = { ownersThings: this.processes.size + this.#files.size, ownersThingsTouched: problems.length };
    return { figures, problems };
  }
}
