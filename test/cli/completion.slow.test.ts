import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { setUp } from "../support/setup.ts";
import { until } from "../support/wait.ts";

const CASES = {
  sta: "start status",
  "kb ": "check list log show",
  "send --w": "--wait",
  "send --to ": "main",
  "--project . kill m": "main",
  "disable b": "browser",
  "start ": "",
};

test("bash, fish and zsh complete commands, options and agents", async () => {
  const rig = await setUp();
  await rig.asleep();
  symlinkSync(rig.bin, join(rig.root, "bin/relaygent"));
  const run = async (...[file, ...args]: string[]) =>
    (await execa(file, args, { env: rig.env, extendEnv: false, cwd: rig.project })).stdout;
  const inBash =
    'eval "$(relaygent completion bash)"; COMP_WORDS=(relaygent "$@"); COMP_CWORD=$#; _relaygent; echo "${COMPREPLY[@]}"';
  const inFish = 'relaygent completion fish | source; complete -C "relaygent $argv"';
  const sorted = (text: string) => text.split(/\s+/).sort().join(" ");
  for (const [line, words] of Object.entries(CASES)) {
    const found = await Promise.all([
      run("bash", "-c", inBash, "bash", ...line.split(" ")),
      run("fish", "-c", inFish, "--", line),
    ]);
    expect(found.map(sorted), line).toEqual([words, words]);
  }

  // zsh completes only at a terminal.
  const tmux = (...args: string[]) => run("tmux", "-S", join(rig.root, "zsh"), "-f", "/dev/null", ...args);
  rig.write(
    join(rig.env.HOME, ".zshrc"),
    'autoload compinit; compinit -u; eval "$(relaygent completion zsh)"; PS1="ready "',
  );
  await tmux("new-session", "-d", "zsh");
  await until(async () => (await tmux("capture-pane", "-p")).includes("ready"));
  await tmux("send-keys", "relaygent sen", "Tab", "--t", "Tab", "Tab");
  await until(async () => (await tmux("capture-pane", "-p")).includes("relaygent send --to main"));
});
