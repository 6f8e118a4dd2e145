import { join } from "node:path";
import { expect, test } from "vitest";
import { bash } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";

test("in Claude Code's sandbox the relay works, and a script cannot read the owner's token", async () => {
  const sandbox = { enabled: true, allowUnsandboxedCommands: false };
  const rig = await setUp({ config: { agent: { gated_tools: ["mcp__relaygent__job"], settings: { sandbox } } } });
  const files = ["token", "config.yaml", "kb/intent.md"].map((name) => join(rig.home, name));
  const script = rig.write(
    join(rig.project, "try.sh"),
    `cat ${files.join(" ")}; echo Changed. >> ${files[2]}; echo Kept. > ${rig.kb}/note.md; echo Tried.`,
  );
  rig.play(bash(`sh ${script}`), { ...bash("true"), tokens: 180_000 });
  await rig.start("Mind the sandbox.");
  const { news } = await rig.heard("Tried.");
  expect(news).toContain("Mind the sandbox.");
  expect(news).not.toMatch(/rlg_|gated_tools/);
  await rig.reach("asleep", 2);
  expect([rig.read(files[2]), rig.read(join(rig.kb, "note.md"))]).toEqual([
    expect.not.stringContaining("Changed."),
    "Kept.\n",
  ]);
  expect(await rig.cli("send", "--wait", "Hello.")).toMatch(/^Answer/);
  expect(await rig.cli("doctor")).toContain("shell scripts are used");
  expect(await rig.cli("logs")).not.toContain("do not arrive");
});

test("a session whose HTTP hooks are shut out while it works is resumed with scripts", async () => {
  let isShutOut = false;
  const rig = await setUp({
    script: ({ step }) => (isShutOut ? undefined : { ...bash(`echo Step ${step}`), delayMs: 300 }),
  });
  const settings = rig.write(join(rig.claudeConfig, "settings.json"), "{}");
  await rig.start();
  await rig.heard("Step 2");
  rig.write(settings, JSON.stringify({ allowedHttpHookUrls: [] }));
  await rig.heard("This session was restarted");
  isShutOut = true;
  expect(await rig.cli("send", "--wait", "Hello.")).toMatch(/^Answer/);
  expect(await rig.cli("logs")).toContain("do not arrive");
});
