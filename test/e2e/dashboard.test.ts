import { appendFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { WebSocket } from "ws";
import { tool } from "../../harness/demo/worker.ts";
import { liveALittle, PHONE } from "../support/browser.ts";
import { shareBrowser } from "../support/pages.ts";
import { bash, call } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { delay, until } from "../support/wait.ts";

const pageFor = shareBrowser();

test("the owner watches a handoff, pauses, and opens calls, changes and subagents", async () => {
  const rig = await setUp({
    script: ({ subagent, step }) => (subagent && !step ? bash("echo from-the-subagent") : undefined),
  });
  await liveALittle(rig);
  const page = await pageFor(rig);
  await page.visit("now");
  await page.push("Hand off");
  await page.shows("Generation 3 handed off");
  await rig.reach("asleep", 4);
  await page.push("Pause");
  await page.shows("paused by the owner");
  await page.push("Resume");
  await page.getByRole("link", { name: "History", exact: true }).press("Enter");
  rig.play({ tools: [tool("Agent", { prompt: "Look.", description: "look around" })] });
  await rig.cli("send", "Delegate.");
  await page.locator("li", { hasText: "look around" }).locator(".feed").getByText("echo from-the-subagent").waitFor();
  await page.push("Edits");
  await page.locator("summary", { hasText: /Edit.*lexer/ }).click();
  await page.locator(".added", { hasText: "text.split(/\\s+/)" }).waitFor();
  await page.push("Failures");
  await page.getByText("cat src/parser.ts").click();
  await page.shows("No such file");
  await page.visit("relay/1");
  await page.push("Packet");
  await page.shows("The owner's intent");
  await until(async () => (await page.locator(".plot .handoff").count()) === 3);
  await page.getByRole("link", { name: "Changes" }).click();
  await page.locator(".removed", { hasText: "text.split(' ')" }).waitFor();

  await page.visit("now");
  await page.shows("Hand off");
  await rig.cli("stop");
  await page.shows("The relay is stopped.");
  expect(await page.getByRole("button", { name: "Pause" }).count()).toBe(0);
});

test("chat has receipts, attachments and buttons, and shows an agent's text as text or safe Markdown", async () => {
  const rig = await setUp({ config: { agent: { gated_tools: ["Bash(touch *)"] } } });
  await rig.asleep();
  const page = await pageFor(rig, { viewport: PHONE });
  await page.visit("chat");
  await page.shows("No messages yet");
  const hostile =
    "**Bold** <img src=x onerror=alert(1)> ![pixel](http://elsewhere.example/p.png) [link](javascript:alert(1))";
  rig.play(
    bash("touch '<b>approved'"),
    call("ask_owner", { question: "Which colour?", options: ["Red", "Blue"] }),
    call("sleep"),
    { text: hostile },
  );
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "../plan one.txt", mimeType: "text/plain", buffer: Buffer.from("The plan.") });
  await page.getByLabel("Message", { exact: true }).fill("Hello <i>there</i>");
  await page.getByText("Uploading").waitFor({ state: "detached" });
  await page.keyboard.press("Enter");
  const [, attached] = /Hello <i>there<\/i>\nAttached: (.*)/.exec((await rig.heard("Hello <i>")).news);
  expect([attached.startsWith(join(rig.home, "files/attachments/")), rig.read(attached)]).toEqual([true, "The plan."]);
  await page.shows("delivered to session 1");
  await until(async () => (await page.title()).startsWith("(1)"));
  await page.push("Approve");
  await page.locator(".theirs strong", { hasText: "Bold" }).waitFor();
  expect([
    existsSync(join(rig.project, "<b>approved")),
    await page.locator("main :is(img, i, b, a[href^=javascript])").count(),
  ]).toEqual([true, 0]);
  await page.push("Blue");
  await rig.heard("Answer: Blue");
});

test("the intent and notes are edited, a save over a changed file loses neither text, and a held change is settled", async () => {
  const rig = await setUp();
  await liveALittle(rig);
  const intent = join(rig.kb, "intent.md");
  const page = await pageFor(rig);
  await page.visit("intent");
  await page.getByLabel("intent.md").fill("From the browser.");
  await page.reload();
  appendFileSync(intent, "From an editor.\n");
  await rig.heard("From an editor.");
  await page.push("Save");
  await page.locator(".removed", { hasText: "From an editor." }).waitFor();
  expect(rig.read(intent)).not.toContain("From the browser.");
  await page.push("Put both in the editor");
  await page.push("Save");
  await rig.heard(/From an editor\.\s+From the browser\./);
  await rig.reach("asleep");
  rig.play(bash(`node -e 'fs.appendFileSync(process.argv[1], "\\nSneaked in.")' ${intent}`));
  await rig.cli("send", "Go.");
  await page.locator(".added", { hasText: "Sneaked in." }).waitFor();
  await page.push("Reject");
  await until(() => !rig.read(intent).includes("Sneaked"));
  await page.getByLabel("Text to pin").fill("A pinned rule.");
  await page.push("Pin");
  await rig.heard("A pinned rule.");

  await page.visit("knowledge");
  await page.getByRole("link", { name: "the grammar" }).click();
  await page.locator(".backlinks").getByText("working-state.md").waitFor();
  await page.push("Edit");
  await page.getByLabel("topics/grammar.md").fill("# Grammar\n\nZeugmas are allowed.");
  await page.push("Save");
  await page.push("History");
  await until(async () => (await page.locator("summary").count()) === 2);
  await page.locator("summary").first().click();
  await page.locator(".added", { hasText: "Zeugmas" }).waitFor();
  await page.getByLabel("Search").fill("zeugma");
  await page.getByRole("navigation", { name: "Notes" }).getByText("Zeugmas are allowed").waitFor();

  await page.visit("plan");
  await page.getByLabel("When").fill("03/04/2099");
  await page.getByLabel("Reminder", { exact: true }).fill("Look up");
  await page.push("Remind");
  await page.shows(/ambiguous/);
  await page.getByLabel("When").fill("2099-04-03");
  await page.push("Remind");
  await page.shows("2099-04-03");
});

test("the terminal is read-only until the keyboard is taken, and never resizes the pane", async () => {
  const rig = await setUp();
  await rig.asleep();
  const size = () => rig.tmux("display-message", "-p", "-t", "=agent-main:", "#{pane_width}x#{pane_height}");
  const before = size();
  const page = await pageFor(rig, { viewport: PHONE });
  await page.visit("terminal");
  await page.shows("Answer 2.");
  await page.locator(".xterm").click({ position: { x: 20, y: 20 } });
  await page.keyboard.type("ignored");
  await page.push("Take the keyboard");
  await page.keyboard.type("from the browser");
  await until(() => /❯.from the browser/.test(rig.screen()));
  await page.push("Down");
  // With tmux's prefix, the bracket would lead to another session.
  await page.keyboard.press("Control+b");
  await page.keyboard.type(")");
  await until(() => /❯.from the browse(r\)|\)r)/.test(rig.screen()));
  expect(rig.tmux("list-clients", "-F", "#{session_name}")).toBe("agent-main");
  await page.keyboard.press("Enter");
  await rig.heard("from the browse");
  await rig.handOff();
  await page.shows("main-2");
  expect(size()).toBe(before);
  await page.getByRole("link", { name: "Plan" }).click();
  await until(() => !rig.tmux("list-clients"));
});

test("after a restart the page says that it was offline, and misses and repeats nothing, however far it scrolls", async () => {
  const rig = await setUp();
  await rig.asleep();
  const steps = (from, to) => Array.from({ length: to - from }, (_, index) => bash(`echo step-${from + index}`));
  rig.play(...steps(0, 130));
  await rig.cli("send", "--wait", "Work.");
  const page = await pageFor(rig);
  await page.visit("activity");
  await page.shows("echo step-129");
  const withoutDaemon = () => {
    rig.tmux("set", "-g", "@respawn", "0");
    process.kill(rig.daemon().pid, "SIGKILL");
    return bash("echo step-135");
  };
  rig.play(...steps(130, 135), withoutDaemon, ...steps(136, 140));
  await rig.cli("send", "More.");
  await page.shows("Offline.");
  await rig.cli("start");
  await rig.heard("step-139");
  await page.shows(/was offline for/);
  await page.shows("echo step-139");
  const shown = async () =>
    (await page.locator(".subject").allTextContents()).filter((text) => text.startsWith("echo step-"));
  await until(async () => (await page.keyboard.press("End"), (await shown()).includes("echo step-0")));
  expect(await shown()).toEqual(Array.from({ length: 140 }, (_, index) => `echo step-${139 - index}`));
});

test("a link signs in once, two homes share a browser, and the socket is behind the same guard", async () => {
  const [rig, other] = [await setUp(), await setUp()];
  rig.play(bash("echo $RELAYGENT_TOKEN"));
  await Promise.all([rig.asleep(), other.asleep()]);
  const { url } = rig.daemon();
  const link = (await rig.json("open")).url;
  const signedIn = await fetch(link);
  const key = `?${/key=[\w-]+/.exec(await signedIn.text())[0]}`;
  const [cookie, ...attributes] = signedIn.headers.get("set-cookie").split("; ");
  expect(attributes).toEqual(expect.arrayContaining(["HttpOnly", "SameSite=Strict"]));
  for (const path of [link, `${url}/`, `${url}/assets/app.js`]) expect((await fetch(path)).status).toBe(401);
  const agent = { authorization: `Bearer ${/rlg_\S+/.exec(rig.model.requests[1].news)[0]}` };
  const post = async (verb, headers) => (await fetch(`${url}/api/${verb}`, { method: "POST", headers })).status;
  expect([
    await post("status", { cookie }),
    await post("status", { cookie, origin: url }),
    await post(`status${key}`, { origin: url }),
    await post(`status${key}`, { cookie, origin: url }),
    (await (await fetch(link, { headers: { cookie } })).text()).includes("key="),
    await post("sign_in", agent),
    (await fetch(url, { headers: agent })).status,
  ]).toEqual([403, 401, 401, 200, false, 403, 403]);

  const connect = (headers, query = key) =>
    new Promise<any>((resolve) => {
      const socket = new WebSocket(`${url.replace("http", "ws")}/ws${query}`, { headers });
      socket.on("open", () => resolve(socket)).on("error", (error) => resolve(error.message.slice(-3)));
    });
  expect([
    await connect({ origin: url }),
    await connect({ cookie, origin: url }, ""),
    await connect({ cookie }),
    await connect({ cookie, origin: "https://elsewhere.example" }),
    await connect(agent),
  ]).toEqual(["401", "401", "403", "403", "403"]);
  const socket = await connect({ cookie, origin: url });
  socket.send(JSON.stringify({ type: "terminal-open", agent: "main" }));
  await until(() => rig.tmux("list-clients"));
  socket.send(JSON.stringify({ type: "terminal-input", data: "uninvited" }));
  await delay(500);
  expect(rig.screen()).not.toContain("uninvited");
  socket.send("not a request");
  await until(() => socket.readyState === WebSocket.CLOSED && !rig.tmux("list-clients"));

  const page = await pageFor(rig);
  await page.goto((await other.json("open")).url);
  await page.shows("Nothing needs you.");
  await page.visit("now");
  await page.shows("nothing to do");
  await page.evaluate("localStorage.clear()");
  await rig.cli("pause");
  await page.shows("You are signed out.");
});
