import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseNote } from "../../harness/memory/notes.ts";
import { readWorkspace } from "../../harness/work/workspace.ts";
import { openHome, put, scratch } from "../support/setup.ts";

test("links resolve by name, alias and heading, and check names what is broken, alone or unreadable", async () => {
  const home = openHome({
    "kb/working-state.md":
      "See [[Hull|the hull]], [[keel#Lead weight]], [[keel#Nope]], [[gone]], [[../token]] and `[[code]]`.\n![[plan.png]]",
    "kb/topics/hull.md": "\ufeff---\r\nTags: [boat/wood, '#big']\r\n---\r\n# The hull\r\nSits on the [[backbone]].",
    "kb/topics/keel.md": "---\naliases: Backbone\n---\n## Lead weight\n",
    "kb/odd name 'ü' #1.md": "---\ntags: [unclosed\n---\nStill readable.",
    "kb/binary.md": Buffer.from([0, 1, 2]),
    "kb/huge.md": "x".repeat(3 << 20),
    "kb/plan.png": "",
  });
  symlinkSync(home.home.token, join(home.home.kb, "leak.md"));
  const { broken, orphans, remarks } = await home.verb("kb_check");
  expect(broken.map(({ link, problem }) => `${link} ${problem}`)).toEqual([
    "[[keel#Nope]] no such heading",
    "[[gone]] no such note",
    "[[../token]] no such note",
  ]);
  expect(orphans).toEqual(["odd name 'ü' #1.md"]);
  expect(remarks.map(({ path }) => path)).toEqual([
    "binary.md",
    "huge.md",
    "leak.md",
    "odd name 'ü' #1.md",
    "plan.png",
  ]);
  expect(await home.verb("kb_show", { name: "backbone" })).toMatchObject({
    path: "topics/keel.md",
    backlinks: ["topics/hull.md", "working-state.md"],
  });
  expect(await home.verb("kb_list", { tag: "Boat" })).toMatchObject([
    { title: "The hull", tags: ["boat/wood", "big"] },
  ]);
  expect((await home.verb("kb_show", { name: "odd name 'ü' #1" })).text).toContain("Still readable.");
  for (const name of ["../token", "/etc/passwd", "leak.md", ".git/config"]) {
    await expect(home.verb("kb_show", { name })).rejects.toThrow(/outside the knowledge base/);
    await expect(home.verb("read", { ref: name })).rejects.toThrow(/outside the knowledge base/);
  }
});

test("a link is found in any text", () => {
  const name = fc.stringMatching(/^[\w][\w é日-]{0,10}[\w]$/);
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), name, name, name, (noise, target, heading, alias) => {
      fc.pre(!/```|~~~/.test(noise));
      expect(parseNote(`---\n${noise}\n---\n[[${target}#${heading}|${alias}]]`).links.at(-1)).toMatchObject({
        target,
        heading,
        alias,
      });
    }),
  );
});

test("import overwrites nothing, names what it skips, and adds nothing the second time", async () => {
  const home = openHome({ "kb/note.md": "Ours." });
  const folder = scratch({
    "note.md": "Theirs.",
    "intent.md": "Their intent.",
    "a/b.md": "New.",
    "letters/main/1.md": "Old letter.",
    "run.exe": "",
    ".obsidian/app.json": "{}",
  });
  symlinkSync("/etc/passwd", join(folder, "link.md"));
  expect(await home.verb("import", { folder })).toMatchObject({
    copied: 4,
    renamed: [{ to: "intent (imported).md" }, { to: "note (imported).md" }],
    skipped: [{ path: "link.md" }, { path: "run.exe" }],
  });
  expect(await home.verb("import", { folder })).toMatchObject({ copied: 0, unchanged: 4 });
  expect([readFileSync(join(home.home.kb, "note.md"), "utf8"), home.intent.text()]).toEqual([
    "Ours.",
    "Test the parts.\n",
  ]);
  expect((await home.verb("kb_log", { name: "b" })).map(({ message }) => message)).toEqual(["Import notes"]);
});

test("reading a repository never collides with its commits", async () => {
  const { kb, home, alerts } = openHome();
  await kb.commit("First");
  let committing = true;
  const reading = (async () => {
    while (committing) await readWorkspace(home.kb);
  })();
  for (let count = 0; count < 15; count++) {
    put(home.kb, { "note.md": String(count) });
    await Promise.all([kb.commit("One"), kb.commit("Two")]);
  }
  committing = false;
  await reading;
  expect([(await kb.log(99)).length, alerts.history(9)]).toEqual([16, []]);
});
