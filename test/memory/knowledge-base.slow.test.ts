import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { watchHome } from "../../harness/daemon/watch.ts";
import { exchangeNotes } from "../../harness/memory/shared-notes.ts";
import { asUser, gitIn, script } from "../support/git.ts";
import { openHome, put, scratch } from "../support/setup.ts";
import { delay, until } from "../support/wait.ts";

async function open(files = {}) {
  const home = openHome({ "kb/note.md": "first\n", ...files });
  await home.kb.commit("First");
  const folder = home.home.kb;
  const texts = () =>
    home.alerts
      .open()
      .map(({ text }) => text)
      .join();
  return { ...home, folder, texts, git: gitIn(folder), write: (text: string) => put(folder, { "note.md": text }) };
}

test("the user's settings decide nothing that is kept, and still lead a push to their remote", async () => {
  const [remote, template] = [scratch(), scratch({ "info/exclude": "*.md" })];
  gitIn(remote)("init", "--bare");
  gitIn(remote)("config", "core.hooksPath", "hooks");
  script(template, "hooks/reference-transaction", "exit 1");
  asUser({
    ".config/git/ignore": "*.md",
    ".config/git/attributes": "* text filter=broken",
    ".gitconfig": `[init]\ntemplateDir=${template}\n[core]\nautocrlf=input\nhooksPath=${template}/hooks\n[color]\nui=always
      [filter "broken"]\nclean=false\nrequired=true\n[commit]\ngpgSign=true\n[push]\ngpgSign=true\n[diff]\nnoprefix=true
      [url "${remote}"]\ninsteadOf=notes:`,
  });
  const odd = 'né "w"\n*.md';
  const { git, verb, kb, texts } = await open({
    "config.yaml": 'memory: { remote: "notes:" }',
    [`kb/${odd}`]: "a\r\nb\r\n",
    "kb/.gitignore": "private.md",
    "kb/private.md": "mine",
  });
  expect([git("show", `HEAD:${odd}`), git("ls-files", "private.md")]).toEqual(["a\r\nb", ""]);
  const [{ hash }] = await kb.log(5, odd);
  expect((await verb("kb_change", { path: "note.md", commit: hash })).diff).toMatch(/^diff --git a\/note.md b/);
  await until(() => texts() || gitIn(remote)("for-each-ref"));
  expect(texts()).toBe("");
});

test.each(["merge other", "rebase other", "cherry-pick other", "stash pop"])(
  "the owner's %s is left alone",
  async (command) => {
    const { git, kb, write, texts, folder } = await open();
    git("checkout", "-b", "other");
    write("theirs\n");
    git(...(command === "stash pop" ? ["stash"] : ["commit", "-am", "Theirs"]));
    git("checkout", "main");
    write("ours\n");
    await kb.commit("Ours");
    expect(() => git(...command.split(" "))).toThrow("Command failed");
    kb.keepVersion("note.md");
    put(folder, { "meanwhile.md": "Kept." });
    const state = () => [git("status"), git("rev-parse", "HEAD")];
    const before = state();
    await kb.commit("Update notes");
    expect([state(), texts()]).toEqual([before, expect.stringMatching(/in progress|has a conflict/)]);
    write("both\n");
    git("add", "note.md");
    if (command !== "stash pop") git(command.split(" ")[0], "--continue");
    await kb.commit("Update notes");
    expect([texts(), git("show", "HEAD:meanwhile.md")]).toEqual(["", "Kept."]);
    expect(git("log", "-p", "main")).not.toContain("<<<<<<<");
  },
);

test("a note with conflict markers waits, and one that shows them in a code block does not", async () => {
  const { git, kb, write, texts, folder } = await open();
  const markers = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n";
  write(markers);
  put(folder, { "howto.md": `\`\`\`\n${markers}\`\`\`\n` });
  await kb.commit("Update notes");
  expect([git("status", "--porcelain"), texts()]).toEqual(["M note.md", expect.stringMatching(/note\.md.*markers/)]);
});

test.each(["index.lock", "refs/heads/main.lock", "HEAD.lock"])(
  "%s is waited for while held, and removed when stale",
  async (name) => {
    const { git, kb, write, texts, folder } = await open();
    const lock = join(folder, ".git", name);
    const holder = spawn("/bin/sh", ["-c", `exec 3> ${lock}; echo; read line`], { env: {} });
    onTestFinished(() => void holder.kill());
    await once(holder.stdout, "data");
    utimesSync(lock, 1, 1);
    write("second\n");
    await kb.commit("Update notes");
    expect([existsSync(lock), texts()]).toEqual([true, expect.stringContaining("held by a running program")]);
    holder.kill();
    await once(holder, "exit");
    await kb.commit("Update notes");
    expect([git("show", "HEAD:note.md"), texts()]).toEqual(["second", ""]);
  },
);

test("a young lock is waited for with no alert", async () => {
  const { git, kb, write, alerts, folder } = await open();
  put(folder, { ".git/index.lock": "" });
  write("second\n");
  const committed = kb.commit("Update notes");
  await delay(500);
  rmSync(join(folder, ".git/index.lock"));
  await committed;
  expect([git("show", "HEAD:note.md"), alerts.history(9)]).toEqual(["second", []]);
});

test("a save through us keeps the text that it replaces, and its own", async () => {
  const { git, kb, verb, write } = await open();
  write("the agent's\n");
  await verb("kb_save", { path: "note.md", text: "the owner's\n", base: "the agent's\n" });
  write("overwritten\n");
  await kb.commit("Update notes");
  expect(git("log", "-p", "note.md").match(/^\+\w.*/gm)).toEqual([
    "+overwritten",
    "+the owner's",
    "+the agent's",
    "+first",
  ]);
});

test("an editor's save that is overwritten at once is in the history, and a deleted folder of letters comes back", async () => {
  const home = openHome({ "kb/note.md": "first\n", "kb/letters/main/1.md": "A letter." });
  const git = gitIn(home.home.kb);
  await home.kb.commit("First");
  onTestFinished(await watchHome(home));
  home.secrets.set("KEY", "hunter2");
  put(home.home.kb, { "note.md": "the owner's hunter2\n" });
  await once(home.changes, "notes");
  put(home.home.kb, { "note.md": "the agent's\n" });
  await until(() => git("show", "HEAD:note.md") === "the agent's");
  expect([git("show", "HEAD~:note.md"), git("status", "--porcelain")]).toEqual(["the owner's [secret:KEY]", ""]);
  rmSync(join(home.home.kb, "letters"), { recursive: true });
  await until(() => existsSync(join(home.home.kb, "letters/main")));
});

test("bulk writes and loops make few commits, and ignored notes none", async () => {
  const { git, kb, folder } = await open({ "kb/.gitignore": "private.md" });
  const write = (path: string, text: string) => (put(folder, { [path]: text }), kb.keepVersion(path));
  for (const text of ["old", "new"]) {
    for (let count = 0; count < 300; count++) write(`bulk/${count}.md`, `${text} ${count}`);
    write("private.md", text);
  }
  for (let count = 0; count < 100; count++) write("log.md", "line\n".repeat(count));
  await kb.commit("Bulk");
  expect([git("rev-list", "--count", "HEAD"), git("show", "HEAD~:bulk/7.md"), git("log", "--", "private.md")]).toEqual([
    "3",
    "old 7",
    "",
  ]);
  for (let count = 0; count < 100; count++) write("note.md", `${count}.`);
  await kb.commit("Loop");
  expect(git("rev-list", "--count", "HEAD")).toBe("13");
});

test("two nodes' edits of one note are joined, and a clash keeps both", async () => {
  const remote = scratch();
  gitIn(remote)("init", "--bare");
  const [a, b] = [await open({ "kb/note.md": "1\n2\n3\n" }), await open({ "kb/note.md": "1\n2\n3\n" })];
  const clashes = [];
  const exchange = async (...nodes) => {
    for (const node of nodes) await exchangeNotes(node.kb, node.folder, remote, "node", (path) => clashes.push(path));
    return [readFileSync(join(b.folder, "note.md"), "utf8"), [...clashes]];
  };
  await exchange(a, b);
  a.write("one\n2\n3\n");
  b.write("1\n2\nthree\n");
  expect(await exchange(a, b, a)).toEqual(["one\n2\nthree\n", []]);
  a.write("A\n2\nthree\n");
  b.write("B\n2\nthree\n");
  expect(await exchange(a, b)).toEqual(["B\nA\n2\nthree\n", ["note.md"]]);
});
