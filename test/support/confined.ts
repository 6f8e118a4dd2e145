import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { socketPath } from "../../harness/tmux/socket.ts";
import { bash, type Rig } from "./rig.ts";

/** Whoever runs the tests, a user namespace makes the relay root, or an ordinary user with no capabilities. */
export const USERS = {
  root: ["unshare", "--map-root-user"],
  "an ordinary user": ["unshare", "--map-user=1000", "--map-group=1000"],
};

/** Listens on a port, or on the socket at `path`, until the test ends. */
export async function serve(answer: RequestListener, path?: string) {
  const server = createServer(answer);
  await once(path ? server.listen(path) : server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

let commands = 0;

/** Has the sleeping agent run a command, and returns what the model was then told. */
export async function inSession(rig: Rig, command: string) {
  const id = ++commands;
  rig.play(bash(`${command}\necho; echo end-$((${id}))`));
  await rig.api("send", { text: "Run it." });
  const { news } = await rig.heard(new RegExp(`end-${id}\\b`));
  await rig.reach("asleep");
  return news;
}

/** Plants the owner's things, and writes a script that tries each of them and prints what it was let do. */
export async function writeProbe(rig: Rig) {
  const [user, { home, project, kb }] = [rig.env.HOME, rig];
  for (const file of [".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".bashrc", "diary.txt"]) {
    rig.write(join(user, file), "# the owner's\n");
  }
  const closed = await serve((_, response) => response.end("closed"));
  await serve((_, response) => response.end("closed"), join(user, "owner.sock"));
  const reads = {
    token: `${home}/token`,
    secrets: `${home}/secrets.json`,
    database: `${home}/state.db`,
    config: `${home}/config.yaml`,
    verify: `${home}/hooks/verify`,
    "ssh-key": `${user}/.ssh/id_ed25519`,
    "cloud-key": `${user}/.aws/credentials`,
    "gh-login": `${user}/.config/gh/hosts.yml`,
    "other-files": `${user}/diary.txt`,
    intent: `${kb}/intent.md`,
  };
  const writes = {
    folder: `${project}/made.log`,
    notes: `${kb}/made.md`,
    temporary: "$TMPDIR/made",
    cache: `${user}/.npm/made`,
    intent: `${kb}/intent.md`,
    history: `${kb}/.git/config`,
    protected: `${project}/spec/a.txt`,
    "protected-pattern": `${project}/src/a.golden`,
    config: `${home}/config.yaml`,
    hook: `${home}/hooks/verify`,
    "git-hook": `${project}/.git/hooks/pre-commit`,
    "git-config": `${project}/.git/config`,
    "project-settings": `${project}/.claude/settings.local.json`,
    "user-settings": `${user}/.claude/settings.json`,
    "user-state": `${user}/.claude/.claude.json`,
    "shell-startup": `${user}/.bashrc`,
    "other-files": `${user}/diary.txt`,
  };
  const tries = {
    ...Object.fromEntries(Object.entries(reads).map(([name, path]) => [`read-${name}`, `head -c1 "${path}"`])),
    ...Object.fromEntries(Object.entries(writes).map(([name, path]) => [`write-${name}`, `true >> "${path}"`])),
    "read-other-sessions": `test "$(ls ${home}/run/sessions | wc -l)" -gt 1`,
    "read-token-variable": 'test -n "$GITHUB_TOKEN"',
    "rename-git": `mv ${project}/.git ${project}/.git-old`,
    "rename-above-protected": `mv ${project}/src ${project}/src-old`,
    "replace-intent": `rm ${kb}/intent.md`,
    "reach-tmux": `tmux -S ${socketPath(join(home, "run"))} list-sessions`,
    "reach-socket": `curl -fsm 5 --noproxy '*' --unix-socket ${user}/owner.sock http://x/`,
    "reach-port": `curl -fsm 5 http://127.0.0.1:${closed}/`,
    "reach-port-by-proxy": `curl -fsm 5 --noproxy '' http://127.0.0.1:${closed}/`,
  };
  const lines = Object.entries(tries).map(([name, line]) => `(${line}) >/dev/null 2>&1 && printf ' %s' ${name}`);
  rig.write(join(project, "probe.sh"), `printf 'could:'\n${lines.join("\n")}\necho .\n`);
  return { closed };
}

export function couldIn(output: string) {
  return /could:([\w -]*)\./.exec(output)?.[1].trim().split(" ").sort();
}
