import { cpSync, existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { launchBrowser, signIn } from "../support/browser.ts";
import { ROOT } from "../support/rig.ts";
import { scratch, setUp } from "../support/setup.ts";

/** As on a machine with no compiler. */
const env = { CC: "false", CXX: "false" };
const npm = (cwd, ...args) => execa("npm", [...args, "--no-audit", "--no-fund", "--prefer-offline"], { cwd, env });

test("the demo is refused once and ends verified, on a model that it calls scripted, and cleans up", async () => {
  const temporary = scratch();
  const env = { PATH: process.env.PATH, HOME: scratch(), TMPDIR: temporary };
  const { stdout } = await execa("npm", ["run", "demo"], { cwd: ROOT, env, extendEnv: false });
  expect(stdout).toMatch(
    /model is scripted.*now 18,.*Handoff 3.*harness refuses.*now 1,.*verified \(3 of 3.*Trend: 18 → .*0\..*3 handoffs, 0 compactions/s,
  );
  expect(readdirSync(temporary).filter((name) => name.startsWith("relaygent"))).toEqual([]);
});

test("npm start runs the relay in a folder relative to where it is typed", async () => {
  const rig = await setUp();
  await execa("npm", ["--prefix", ROOT, "start", "--", "project", "--goal", "From npm."], {
    cwd: rig.root,
    env: rig.env,
    extendEnv: false,
  });
  await rig.heard("From npm.");
  expect((await rig.json("status")).project).toBe(rig.project);
});

test.each(["a tarball", "a git URL"])(
  "installed globally from %s, under an awkward path, it runs the relay",
  async (source) => {
    const folder = scratch();
    const prefix = join(folder, "it's a prefix");
    const rig = await setUp({ bin: join(prefix, "bin/relaygent") });
    let spec = join(folder, (await npm(ROOT, "pack", "--silent", "--pack-destination", folder)).stdout);
    if (source === "a git URL") {
      const copy = join(folder, "repository");
      cpSync(ROOT, copy, { recursive: true, filter: (path) => !/\/(node_modules|dist|\.git)$/.test(path) });
      for (const step of ["init", "add -A", "commit -m Release"]) rig.git(copy, ...step.split(" "));
      spec = `git+file://${copy}`;
    }
    await npm(folder, "install", "--global", "--prefix", prefix, spec);
    const installed = join(prefix, "lib/node_modules/relaygent");
    // Where it comes built already.
    rmSync(join(installed, "node_modules/node-pty"), { recursive: true, force: true });
    await rig.asleep();
    await rig.handOff();
    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const page = await signIn(browser, rig);
    await page.visit("terminal");
    await page.getByText("needs node-pty").waitFor();
    await page.getByText(/main-2/).waitFor();
    expect(existsSync(join(installed, "dist/main.cjs"))).toBe(true);
  },
  900_000,
);
