import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { isAlive, signal } from "../../harness/lib/processes.ts";
import { sharedRig } from "../support/hands/shared-rig.ts";
import { refOf, serveSite } from "../support/hands/site.ts";
import { call } from "../support/rig.ts";
import { until } from "../support/wait.ts";

const site = await serveSite();
afterAll(site.stop);
// Containers often forbid what Chromium's sandbox needs.
const rig = sharedRig(async ({ cli }) => expect(await cli("enable", "browser")).toContain("The browser works"), {
  config: { browser: { sandbox: false, max_download_mb: 1 } },
});
const open = (path: string, more = {}) => rig.say("browser_navigate", { url: site.url + path, ...more });
const click = (page: string, element: string, more = {}) =>
  rig.say("browser_click", { ref: refOf(page, element), ...more });
const helper = () => Number(rig.tmux("list-panes", "-t", "=hands:", "-F", "#{pane_pid}"));

test("Claude Code completes a form across a handoff and a new daemon", async () => {
  expect(rig.panes()).not.toContain("hands");
  rig.write(join(rig.project, "drawing.txt"), "A fine drawing.");
  rig.play(
    call("browser_navigate", { url: `${site.url}/login` }),
    ({ news }) => call("browser_fill", { fields: [{ ref: refOf(news, 'textbox "Name"'), text: "Zoë 日本" }] }),
    ({ news }) => call("browser_select", { ref: refOf(news, 'combobox "Size"'), options: ["Large"] }),
  );
  await rig.cli("send", "--wait", "Begin the order.");
  await rig.killDaemon();
  expect((await rig.handOff()).news).toContain(`Browser tab 1 (current): ${site.url}/form`);
  rig.play(
    call("browser_snapshot"),
    ({ news }) => call("browser_click", { ref: refOf(news, 'checkbox "Gift"') }),
    ({ news }) => call("browser_upload", { ref: refOf(news, 'button "Drawing"'), paths: ["drawing.txt"] }),
    ({ news }) => call("browser_click", { ref: refOf(news, 'button "Send"') }),
  );
  await rig.cli("send", "--wait", "Finish the order.");
  await rig.heard('heading "Thank you"');
  const body = expect.stringMatching(/"name"\s+Zoë 日本\s.*"size"\s+l\s.*"gift"\s+on\s.*drawing.txt.*A fine drawing/s);
  expect(site.orders).toEqual([{ cookie: "user=ada", body }]);
});

test("an action returns the page once it has answered, marked as untrusted", async () => {
  let page = await open("/more");
  const [, seal] = /^\[page #(\w{8}); untrusted/.exec(page);
  expect(page.endsWith(`[end of page #${seal}]`)).toBe(true);
  expect((page = await click(page, 'button "Load"'))).toContain("Loaded late");
  expect((page = await click(page, 'button "Delete"'))).toMatch(/dismissed.*"Really\?".*button "Kept"/s);
  expect((page = await click(page, 'button "Kept"', { confirm: true }))).toContain('button "Deleted"');
  const { picture } = await rig.api("browser_screenshot");
  expect(Buffer.from(picture.data, "base64").toString("latin1", 6, 10)).toBe("JFIF");
  expect((await rig.api("screen", { of: "browser" })).picture.mimeType).toBe("image/jpeg");
  await expect(rig.say("browser_click", { ref: "e9999" })).rejects.toThrow(/no element e9999.*new snapshot/);
  await rig.say("browser_fill", { fields: [{ ref: refOf(await open("/form"), 'textbox "Name"'), text: "old" }] });
  expect(await rig.say("browser_press", { keys: "ctrl+a backspace 1 2 left + space" })).toMatch(/"Name".*: "?1\+ 2/);
  expect(await open("/nowhere")).toContain("status 404");
  expect(await rig.say("browser_navigate", { url: "back" })).toContain("/form");
});

test("tabs open, switch and close, and each agent has its own", async () => {
  const page = await open("/more");
  expect(await click(page, 'link "Elsewhere"')).toMatch(/new tab.*Tab 2: .*\/late/s);
  expect(await open("/me", { new_tab: true })).toContain("Tab 3");
  expect(await rig.say("browser_tabs", { close: 3 })).toMatch(/\n1: \S+ More\n2 \(current\): \S+ Order\n/);
  expect(await rig.say("browser_tabs", { select: 1, close: 2 })).toContain("Elsewhere");

  const from = rig.model.requests.length;
  rig.play(call("browser_navigate", { url: `${site.url}/me?helper` }), call("browser_tabs", { close: 1 }));
  await rig.cli("spawn", "--name", "helper", "Look around.");
  await rig.heard("Cookie: user=ada", from);
  await rig.heard("You have no tab 1", from);
  expect(await rig.say("browser_snapshot")).toContain("Elsewhere");
  await rig.cli("kill", "helper");
  await until(() => !rig.read(join(rig.home, "run/browser/tabs.json")).includes("helper"));
});

test("a long page comes in parts that leave nothing out", async () => {
  const parts = [await open("/list?rows=400")];
  for (let offset; (offset = /offset (\d+) goes on/.exec(parts.at(-1))?.[1]); ) {
    parts.push(await rig.say("browser_snapshot", { offset: Number(offset) }));
  }
  expect(parts.length).toBeGreaterThan(1);
  expect(parts.join().match(/link "Item \d+"/g)).toHaveLength(400);
});

test("a download is kept where the agent can read it, whatever its name", async () => {
  const page = await open("/more");
  const ways = [
    () => rig.say("browser_download", { ref: refOf(page, 'link "Report"') }),
    () => rig.say("browser_download", { url: `${site.url}/away?to=/report` }),
    () => open("/report"),
  ];
  for (const way of ways) {
    const [, path] = /Downloaded 12 bytes to (.*)/.exec(await way());
    expect(path).toMatch(new RegExp(`^${rig.home}/files/downloads/\\w+/[^/.][^/]*\\.csv$`));
    expect(rig.read(path)).toBe("for user=ada");
  }
  await expect(rig.say("browser_download", { url: `${site.url}/endless` })).rejects.toThrow("browser.max_download_mb");
  expect(await open("/endless")).toContain("browser.max_download_mb");
  const files = readdirSync(rig.home, { recursive: true, encoding: "utf8" });
  expect(files.filter((path) => path.endsWith("endless.bin"))).toEqual([]);
});

test("it reaches neither private files nor the dashboard", async () => {
  const token = join(rig.home, "token");
  for (const url of [
    `file://${token}`,
    token,
    `view-source:file://${token}`,
    "chrome://version",
    "javascript:alert(1)",
  ]) {
    await expect(rig.say("browser_navigate", { url })).rejects.toThrow("only http and https");
  }
  const { url: link } = await rig.json("open");
  for (const url of [link, link.replace("127.0.0.1", "127.1"), link.replace("127.0.0.1", "LocalHost")]) {
    await expect(rig.say("browser_navigate", { url })).rejects.toThrow("The dashboard is the owner's");
    const redirect = { url: `${site.url}/away?to=${encodeURIComponent(url)}` };
    await expect(rig.say("browser_navigate", redirect)).rejects.toThrow("did not load");
    await expect(rig.say("browser_download", redirect)).rejects.toThrow("The dashboard is the owner's");
  }
  // The link works once, so nothing above has used it.
  expect((await fetch(link)).status).toBe(200);
  const ref = refOf(await open("/form"), 'button "Drawing"');
  symlinkSync(token, join(rig.project, "harmless.txt"));
  await expect(rig.say("browser_upload", { ref, paths: ["harmless.txt"] })).rejects.toThrow("may not leave");
});

test("after a crash of Chromium or of its process, the pages and logins are back", async () => {
  await open("/me");
  const chromium = () => Number(rig.read(`/proc/${helper()}/task/${helper()}/children`).split(" ")[0]);
  for (const victim of [chromium, helper]) {
    const pid = victim();
    signal(pid, "SIGKILL");
    await until(() => !isAlive(pid));
    expect(await rig.say("browser_snapshot")).toMatch(/was restarted.*Cookie: user=ada/s);
  }
  const last = [helper(), chromium()];
  await rig.cli("stop");
  expect(last.filter(isAlive)).toEqual([]);
});
