import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { parseConfig } from "../../harness/config/load.ts";
import { homeAt } from "../../harness/home/layout.ts";
import { isAlive } from "../../harness/lib/processes.ts";
import { Desktop } from "../../harness/tools/desktop/desktop.ts";
import { variablesOf } from "../../harness/tools/desktop/display.ts";
import { launchBrowser, signIn } from "../support/browser.ts";
import { sharedRig } from "../support/hands/shared-rig.ts";
import { call } from "../support/rig.ts";
import { delay, until } from "../support/wait.ts";

// Larger than the model takes, so that every coordinate here is a scaled one.
const rig = sharedRig(() => undefined, { config: { desktop: { size: "1920x1080" } } });
const logOf = (app: string) => rig.read(join(rig.home, "files/desktop", `${app}.log`));
const sizeOf = ({ picture }) => [16, 20].map((at) => Buffer.from(picture.data, "base64").readUInt32BE(at));
const display = () => variablesOf(join(rig.home, "run/desktop"), rig.read(join(rig.home, "run/desktop/ready")));
const quietly = (verb: string, input: object) => rig.say(verb, { ...input, show: "nothing" });

test("it is off until enabled, which names what is missing, and tries it", async () => {
  expect((await rig.offered()).join()).not.toMatch(/desktop|browser|email|applescript/);
  await expect(rig.say("desktop_screenshot")).rejects.toThrow("relaygent enable desktop");
  const lacking = await rig.run(["enable", "desktop"], { env: { PATH: join(rig.root, "bin") } });
  expect(lacking).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/needs xdotool scrot .*xvfb/) });
  expect((await rig.run(["enable", "desktop", "--display", "real"])).stderr).toContain("DISPLAY is not set");
  const nowhere = await rig.run(["enable", "desktop", "--display", "real"], { env: { DISPLAY: ":64000" } });
  expect(nowhere.stderr).toMatch(/open display.*Check that the display is there/);
  expect(await rig.cli("config", "get", "desktop.enabled")).toBe("false");

  expect(await rig.cli("enable", "desktop")).toContain("1920x1080, on a display of its own");
  await until(async () => (await rig.offered()).includes("desktop_click"));
  expect(rig.panes()).not.toContain("hands");
  expect(await rig.api("screen", { of: "desktop" })).toEqual({ digest: null });
});

test("Claude Code fills in a GTK dialog, in any script", async () => {
  await rig.handOff();
  // More different characters than there are spare keys.
  const city = `Zürich É ß Ελλάδα 🎉 ${String.fromCodePoint(...Array.from({ length: 70 }, (_, at) => 0x4e00 + at))}`;
  const args = ["--forms", "--title=Address", "--add-entry=Name", "--add-entry=City"];
  const fieldBeside = (tree: string, label: string) => {
    const row = new RegExp(`label "${label}" @\\d+,(\\d+)`).exec(tree)[1];
    return { x: Number(new RegExp(`text @(\\d+),${row}`).exec(tree)[1]), y: Number(row) };
  };
  rig.play(
    call("desktop_launch", { app: "zenity", args, show: "tree" }),
    ({ news }) => call("desktop_click", fieldBeside(news, "Name")),
    call("desktop_type", { text: "wrong", show: "nothing" }),
    call("desktop_key", { keys: "Ctrl+A backspace", show: "nothing" }),
    call("desktop_type", { text: `-Ada $(x) "L"\t${city}`, show: "tree" }),
    call("desktop_click", { role: "button", title: "ok" }),
  );
  await rig.cli("send", "--wait", "Fill in the form.");
  expect(logOf("zenity")).toContain(`-Ada $(x) "L"|${city}\n`);
  expect((await rig.heard('text = "Zürich')).news).toContain("untrusted");
  const transcripts = readdirSync(join(rig.claudeConfig, "projects"), { recursive: true, encoding: "utf8" });
  const record = transcripts
    .filter((name) => name.endsWith(".jsonl"))
    .map((name) => rig.read(join(rig.claudeConfig, "projects", name)));
  expect(record.join()).toContain('"media_type":"image/png"');
});

test("the pointer does what was asked, at the pixel that was meant", async () => {
  const args = ["-oL", "xev", "-geometry", "1800x1000+0+0", "-event", "button"];
  await quietly("desktop_launch", { app: "stdbuf", args });
  expect(sizeOf(await rig.api("desktop_screenshot"))).toEqual([1429, 804]);
  const region = { x: 500, y: 400, width: 100, height: 50 };
  expect(sizeOf(await rig.api("desktop_screenshot", { region }))).toEqual([134, 67]);

  await quietly("desktop_click", { x: 1000, y: 600, count: 2 });
  await quietly("desktop_click", { x: 101, y: 100, button: "right", modifiers: ["Ctrl", "shift"] });
  await quietly("desktop_click", { x: 3, y: 4, region });
  await quietly("desktop_drag", { from: { x: 200, y: 200 }, to: { x: 400, y: 300 } });
  await quietly("desktop_scroll", { x: 200, y: 200, direction: "down", notches: 2 });
  await quietly("desktop_scroll", { x: 200, y: 200, direction: "left", notches: 1 });
  const events = (kind: string) =>
    [
      ...logOf("stdbuf").matchAll(
        new RegExp(`Button${kind} [^]*?root:\\((.*?)\\),\\s+state (\\w+), button (\\d)`, "g"),
      ),
    ].map(([, at, held, button]) => `${button} at ${at} with ${held}`);
  await until(() => events("Release").length === 8);
  expect(events("Press")).toEqual([
    ...Array(2).fill("1 at 1344,806 with 0x0"),
    "3 at 136,135 with 0x5",
    "1 at 675,541 with 0x0",
    "1 at 269,269 with 0x0",
    ...Array(2).fill("5 at 269,269 with 0x0"),
    "6 at 269,269 with 0x0",
  ]);
  expect(events("Release")[4]).toBe("1 at 538,403 with 0x100");
  await quietly("desktop_move", { x: 1428, y: 803 });
  const env = { ...rig.env, ...display() };
  expect(execFileSync("xdotool", ["getmouselocation"], { env, encoding: "utf8" })).toContain("x:1919 y:1079");
  expect(spawnSync("xdotool", ["getmouselocation"], { env: { ...env, XAUTHORITY: "/dev/null" } }).status).toBe(1);
});

test("windows outlive the daemon, and an element behind another window is still hit", async () => {
  await quietly("desktop_launch", { app: "zenity", args: ["--entry", "--title=Größe", "--entry-text=kept"] });
  await rig.killDaemon();
  await quietly("desktop_focus", { window: "event tester" });
  expect(await rig.say("desktop_windows")).toMatch(/"Event Tester" active\n\S+ Zenity "Größe"\n/);
  await expect(quietly("desktop_click", { role: "button" })).rejects.toThrow(/2 such elements.*nth.*Cancel/);
  await quietly("desktop_click", { role: "button", nth: 2 });
  await until(() => logOf("zenity").includes("kept"));
});

test("what is missing or wrong is said, with what to do", async () => {
  const refusals: [string, object, RegExp][] = [
    ["desktop_click", { title: "Nowhere" }, /No element titled.*desktop_tree/],
    ["desktop_click", { x: 1429, y: 0 }, /outside the screenshot, which is 1429x804/],
    ["desktop_click", { x: 1 }, /either x and y/],
    ["desktop_key", { keys: "a exec touch pwned" }, /no key exec/],
    ["desktop_focus", { window: "Nowhere" }, /No window matches.*Event Tester/],
    ["desktop_launch", { app: "no-such-app" }, /no app or program/],
    ["desktop_launch", { app: "zenity", args: ["--no-such-option"] }, /zenity ended with status.*not available/],
    ["applescript", { script: "beep" }, /needs macOS/],
  ];
  for (const [verb, input, message] of refusals) await expect(rig.say(verb, input)).rejects.toThrow(message);
});

test("the dashboard shows the screen, and captures only while the panel is open", async () => {
  const browser = await launchBrowser();
  try {
    const page = await signIn(browser, rig);
    await page.visit("now");
    let captures = 0;
    page.on("request", (request) => (captures += Number(request.url().endsWith("/api/screen"))));
    await page.getByRole("button", { name: "Show" }).waitFor();
    await delay(300);
    expect(captures).toBe(0);
    await page.getByRole("button", { name: "Show" }).click();
    const image = page.getByAltText("The agent's desktop, live");
    await until(async () => (await image.evaluate((element: any) => element.naturalWidth)) === 1429);
    const before = await image.getAttribute("src");
    await quietly("desktop_key", { keys: "alt+F4" });
    await until(async () => (await image.getAttribute("src")) !== before);
    await page.getByRole("button", { name: "Hide" }).click();
    await delay(200);
    captures = 0;
    await delay(1100);
    expect(captures).toBe(0);
  } finally {
    await browser.close();
  }
});

test("the real display can be chosen, and its keyboard is left as it was", async () => {
  await quietly("desktop_launch", { app: "zenity", args: ["--entry"] });
  // The rig's display stands for the owner's.
  for (const [name, value] of Object.entries({ ...display(), HOME: rig.env.HOME })) vi.stubEnv(name, value);
  const config = parseConfig("desktop: { display: real }", "", {});
  const [ours, theirs] = ["ours", "theirs"].map(
    (name) => new Desktop({ root: "", home: homeAt(join(rig.root, name)), config, isAtWork: () => true }),
  );
  const keys = () =>
    execFileSync("xkbcomp", ["-w", "0", process.env.DISPLAY, "-"], { encoding: "utf8" }).includes("U05D0");
  try {
    await ours.use("main", (screen) => screen.driver.type("אב\n"));
    await until(() => logOf("zenity").includes("אב"));
    expect(keys()).toBe(false);
    await expect(ours.use("helper", async () => undefined)).rejects.toThrow("main is using the display");
    await expect(theirs.use("main", async () => undefined)).rejects.toThrow("another project is using the display");
    ours.close();
    await theirs.use("main", async () => undefined);
  } finally {
    theirs.close();
    vi.unstubAllEnvs();
  }
});

test("a display that died comes back, and disable leaves no process", async () => {
  const server = (await rig.processesOf("desktop")).find((pid) => rig.read(`/proc/${pid}/comm`) === "Xvfb\n");
  process.kill(server, "SIGTERM");
  await until(() =>
    rig
      .tmux("list-panes", "-t", "=hands:", "-F", "#{pane_pid}")
      .split("\n")
      .every((pid) => !isAlive(Number(pid))),
  );
  expect(await rig.say("desktop_windows")).toContain("No window is open");
  await quietly("desktop_launch", { app: "zenity", args: ["--info"] });
  await rig.cli("disable", "desktop");
  await until(async () => !(await rig.processesOf("desktop")).length && !rig.panes().includes("hands"));
  expect((await rig.offered()).join()).not.toContain("desktop");
});
