import { existsSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { latch } from "../../harness/lib/waiting.ts";
import { DESK, PHONE } from "../support/browser.ts";
import { createBusyHome } from "../support/busy-home.ts";
import { comesInSight, isInSight, shareBrowser } from "../support/pages.ts";
import { bash, call } from "../support/rig.ts";
import { put } from "../support/setup.ts";
import { until } from "../support/wait.ts";

const pageFor = shareBrowser();
let rig: Awaited<ReturnType<typeof createBusyHome>>;
beforeAll(async () => void (rig = await createBusyHome()));
afterEach(() => {
  expect(rig.errors()).toEqual([]);
});
afterAll(() => rig.dispose());

const onPhone = (options = {}) => pageFor(rig, { viewport: PHONE, ...options });
const asked = (count: number) => until(async () => (await rig.api("questions")).length === count);

test("the first page fits a phone, and every address shows its content, fits and has no serious fault of accessibility", async () => {
  const pages = {
    "/": "Make add() add.",
    now: "Port the calculator",
    review: "a test is skipped",
    chat: "Answer of main.",
    intent: "Nothing is pinned",
    activity: "git mv src/a.js",
    relay: "Carry on as main.",
    report: "Report on main",
    terminal: "Take the keyboard",
    knowledge: "dead-ends",
    rooms: "Nothing has been said",
  };
  const [desk, phone] = [await pageFor(rig), await onPhone({ colorScheme: "dark" })];
  await phone.getByRole("img", { name: /from 3 to 2/ }).waitFor();
  await phone.shows("Not landed yet:");
  await phone.shows(/Cost \$[\d.]+ of \$400/);
  expect(await phone.evaluate("document.documentElement.scrollHeight")).toBe(PHONE.height);
  await Promise.all(
    [desk, phone].map(async (page) => {
      for (const [address, text] of Object.entries(pages)) {
        await page.visit(address);
        await page.shows(text);
        expect(await page.evaluate("document.documentElement.scrollWidth"), address).toBe(page.viewportSize().width);
        expect(await page.seriousFindings(), address).toEqual([]);
      }
    }),
  );
  await desk.visit("fleet");
  await desk.shows("Spawn an agent");
  await desk.visit("/agents/ada/now");
  await desk.shows("Make add() add.");
  expect([await desk.title(), await desk.reads()]).toEqual([
    "Now · ada · project · Relaygent",
    expect.not.stringContaining("calculator"),
  ]);
  await desk.visit("/agents/ada/report");
  await desk.shows("Report on ada");
  expect(await desk.reads()).not.toMatch(/\$\d\d\d/);
  await desk.visit("/report/30d");
  await desk.locator(".day").first().waitFor();
  const bars = (await desk.locator(".day > :last-child").allInnerTexts()).map((text) => Number(text.slice(1)));
  expect(bars.length).toBeGreaterThan(20);
  await desk.shows(`$${bars.reduce((sum, each) => sum + each).toFixed(2)}`);
});

test("a second tap does nothing, the loser of two tabs is told, and a removal can be undone", async () => {
  const page = await onPhone();
  await rig.have("bob", bash("touch first"));
  await asked(1);
  await rig.have("main", bash("touch second"));
  await page.shows("touch second");
  await page.tapTwice(page.button("Approve").first());
  await until(() => existsSync(join(rig.project, "first")));
  expect(await rig.api("questions")).toMatchObject([{ agent: "main" }]);

  const other = await page.newTab();
  await other.visit("chat");
  const approved = latch<void>();
  await other.route(/api\/deny/, (route) => approved.promise.then(() => route.continue()));
  await other.push("Deny");
  await page.push("Approve");
  await asked(0);
  approved.open();
  await comesInSight(other.getByText("Your answer came too late, and did not count. Approved"));
  await other.reload();
  await other.locator(".bubble", { hasText: "touch second" }).getByText("Approved").waitFor();

  for (const text of ["One", "Two"]) {
    await rig.api("pin", { text });
    await rig.api("remind", { when: "every day 9:00", text });
  }
  const reminders = await rig.api("reminders");
  await page.visit("plan");
  await page.tapTwice(page.button("Unpin One"));
  await page.tapTwice(page.button("Cancel One"));
  const left = async () => [...(await rig.api("pins")), ...(await rig.api("reminders"))].map(({ text }) => text);
  expect(await left()).toEqual(["Two", "Two"]);
  await page.button("Undo One").last().click();
  await page.button("Undo One").first().click();
  await until(async () => (await left()).length === 4);
  expect(await rig.api("reminders")).toEqual(reminders);
});

test("a question shows its descriptions and takes several choices, and a Write is shown as its change", async () => {
  const page = await onPhone();
  const options = ["Red", "Green", "Blue"].map((label) => ({ label, description: `As ${label} as can be` }));
  await rig.have(
    "bob",
    call("AskUserQuestion", { questions: [{ question: "Which?", header: "Colours", multiSelect: true, options }] }),
    call("Read", { file_path: join(rig.project, "gated.txt") }),
    call("Write", { file_path: join(rig.project, "gated.txt"), content: "Keep this.\nA needle.\n" }),
  );
  await page.shows("bob asks");
  await page.getByText("As Red as can be").click();
  await page.getByText("As Blue as can be").click();
  await page.locator(".removed", { hasText: "Old line." }).waitFor();
  expect(await page.seriousFindings()).toEqual([]);
  await page.push("Answer");
  await page.shows("Answered: Red, Blue");
  await page.visit("/agents/bob/chat");
  await page.locator(".removed", { hasText: "Old line." }).waitFor();
  await comesInSight(page.button("Approve"));
  await page.push("Approve");
  await rig.hears("bob", "Answer: Red, Blue");

  await page.visit("/agents/bob/activity");
  await page.getByLabel("Filter by text").fill("-old line");
  await until(async () => (await page.locator(".feed summary").count()) === 1);
  await page.getByText(/gen\. 1$/).click();
  await page.locator(".removed", { hasText: "Old line." }).waitFor();
});

test("input survives a reload and a change of view, and a lost reply doubles and drops nothing", async () => {
  const page = await pageFor(rig);
  await page.visit("rooms");
  await page.getByLabel("Line", { exact: true }).fill("@bob say pass");
  await page.reload();
  await rig.api("pause", { agent: "bob" });
  await page.cutReply("say");
  await page.push("Say");
  await page.shows("No reply came");
  await page.push("Say");
  await until(async () => !(await page.getByLabel("Line", { exact: true }).inputValue()));
  expect((await rig.api("room")).lines).toHaveLength(1);

  const roster = page.locator("section", { hasText: "Roster" });
  await roster.getByText("paused").waitFor();
  rig.tell("bob", call("sleep"), { text: "pass" });
  await rig.api("resume", { agent: "bob" });
  await page.shows("bob passes.");
  await page.push("Mute ada");
  await roster.getByText("muted").waitFor();
  await page.getByLabel("Line", { exact: true }).fill("@ada hello");
  await page.push("Say");
  await page.shows("ada is muted.");
  await page.push("Unmute ada");
  await until(async () => !(await page.reads()).includes("muted"));

  await page.visit("/agents/bob/chat");
  await page.shows("@bob say pass");
  expect(await page.reads()).not.toMatch(/Your answer goes|You asked/);
  await page.cutReply("upload");
  await page
    .locator("[type=file]")
    .setInputFiles({ name: "plan.txt", mimeType: "text/plain", buffer: Buffer.from("P") });
  await page.getByRole("link", { name: "Overview" }).click();
  await page.getByText("Spawn an agent").click();
  await page.getByLabel("Task").fill("The first task.");
  await page.cutReply("spawn");
  await page.push("Spawn");
  await page.shows("No reply came");
  await page.getByLabel("Task").fill("The second task.");
  await page.getByLabel("Name").fill("cy");
  await page.reload();
  await page.push("Spawn");
  await rig.hears("cy", "The second task.");
  await page.visit("/agents/bob/chat");
  await page.push("Send");
  expect(rig.read(/Attached: (\S+)/.exec((await rig.hears("bob", "Attached:")).news)[1])).toBe("P");
});

test("news arrives, with every reply, its file and both parties of an ask, and an ended agent stays readable", async () => {
  const page = await onPhone();
  await rig.is("cy", "asleep");
  const { id } = await rig.api("send", { to: "cy", text: "Tell me." }).finally(() => rig.is("cy", "asleep"));
  await rig.hears("cy", "Tell me.");
  await rig.have(
    "cy",
    call("reply", { message: id, text: "---\nThe first part\n---\nand the rest" }),
    call("reply", { message: id, text: "```html\n<!-- a comment -->\n```", files: ["README"] }),
    call("notify", { to: "human", text: "The disk is nearly full." }),
    call("ask", { to: "bob", text: "Are the notes ready?" }),
    call("finish", { summary: "The second task is done." }),
  );
  await comesInSight(page.getByText("cy says: The disk is nearly full."));
  await page.shows("cy has finished");
  await page.shows("cy asks bob");
  await rig.api("spawn", { name: "dee", prompt: "Hurry.", time: "1s" });
  await page.shows("its time budget of 1s ran out");
  await page.push("Mark as read");
  await page.visit("/agents/bob/chat");
  await page.shows("Ask from cy to bob");

  await page.visit("/agents/cy/now");
  await page.push("End");
  await page.shows("Its record stays: ended by the owner.");
  await page.getByRole("link", { name: "Chat" }).click();
  for (const text of ["The first part", "<!-- a comment -->", "The disk is nearly full."]) await page.shows(text);
  const [download] = await Promise.all([page.waitForEvent("download"), page.push("Download README")]);
  expect(rig.read(await download.path())).toBe("One.\n");
  await page.visit("/");
  await page.getByText("Ended agents").click();
  await page.getByRole("link", { name: "cy" }).waitFor();
});

test("a review puts a weakened test first, sends a comment by keyboard alone, lands and undoes", async () => {
  const page = await pageFor(rig);
  await page.visit("review");
  await comesInSight(page.locator(".file").first().getByText("a test is skipped"));
  expect(await isInSight(page.getByText("The tests pass"))).toBe(true);
  const tabTo = (name: string) =>
    until(async () => {
      await page.keyboard.press("Tab");
      return (await page.evaluate("document.activeElement.ariaLabel")) === name;
    });
  await page.locator(".added", { hasText: "test.skip" }).waitFor();
  await tabTo("Comment on line 1");
  for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await until(() => page.evaluate("document.activeElement.ariaLabel === 'Comment'"));
  await page.keyboard.type("Do not skip it.");
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await rig.hears("main", /test\/sum\.test\.js:2, .*\n> .*test\.skip.*\n\nDo not skip it\./);

  await page.push("Accept test/sum.test.js");
  await page.shows("Accepted by the owner.");

  await page.getByLabel("What to review").selectOption("Generation 56");
  await page.locator(".removed", { hasText: "-- old" }).waitFor();
  await page.push("Undo generation 56…");
  await page.shows("schema.sql would be changed");
  await page.getByRole("button", { name: /^Undo in/ }).click();
  await page.button("Take the undo back").waitFor();
  expect(rig.read(join(rig.project, "schema.sql"))).toContain("-- old");
  await page.push("Take the undo back");
  await page.shows("The undo is taken back");
  expect(rig.read(join(rig.project, "schema.sql"))).not.toContain("-- old");

  await page.setViewportSize(PHONE);
  await page.visit("/agents/ada/review");
  await page.shows("1 file changed");
  await page.push("Land");
  await comesInSight(page.getByText(/The work of ada landed/));
  expect(rig.git(rig.project, "show", "trunk:sum.js")).toContain("a + b");
});

test("links lead where `kb check` says, a new note is that very file, and edits keep the rest of a note", async () => {
  const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
  const links = "[[setup|near]] [[./setup|dot]] [[../frontend/setup|far]] [[404]] [[#The end]] ![[pic.png]]";
  put(rig.kb, {
    "backend/overview.md": `${links}\n\n${"Filler.\n\n".repeat(60)}## The end\n`,
    "backend/setup.md": "Of the backend.",
    "frontend/setup.md": "Of the frontend.",
    "404.md": "Not found, it says.",
    "C.md": "The language.",
    "pictures/pic.png": Buffer.from(pixel, "base64"),
    "old.md": Buffer.from("caf\xe9\r\ntwo\r\nthree\r\n", "latin1"),
  });
  const page = await pageFor(rig);
  await page.visit("knowledge/backend/overview.md");
  await until(() => page.getByAltText("pic.png").evaluate((image: any) => image.naturalWidth));
  for (const [name, text] of Object.entries({ near: "backend.", dot: "backend.", far: "frontend.", 404: "it says." })) {
    await page.locator(".markdown").getByRole("link", { name }).click();
    await page.shows(text);
    await page.goBack();
  }
  await page.getByRole("link", { name: "#The end" }).click();
  await comesInSight(page.getByRole("heading", { name: "The end" }));
  for (const name of ["C# tips", "setup"]) {
    await page.getByLabel("Name of a new note").fill(name);
    await page.push("New");
    await page.getByLabel(`${name}.md`).waitFor();
    await page.shows("does not exist yet");
  }

  await rig.api("kb_log");
  renameSync(join(rig.kb, "old.md"), join(rig.kb, "new.md"));
  await page.visit("knowledge/new.md");
  await page.push("History");
  await page.locator("summary").nth(1).click();
  await page.locator(".added", { hasText: "three" }).waitFor();
  await page.push("Edit");
  await page.getByLabel("new.md").fill(`${await page.getByLabel("new.md").inputValue()}mine\n`);
  await page.reload();
  await page.shows("Not saved yet");
  put(rig.kb, { "new.md": Buffer.from("caf\xe9\r\ntheirs\r\ntwo\r\nthree\r\n", "latin1") });
  for (const name of ["Save", "Cancel", "Save", "Put both in the editor", "Save"]) await page.push(name);
  await until(() => readFileSync(join(rig.kb, "new.md"), "latin1") === "caf\xe9\r\ntheirs\r\ntwo\r\nthree\r\nmine\r\n");

  await page.visit("intent");
  const before = await page.getByLabel("intent.md").inputValue();
  await page.getByLabel("intent.md").fill(`${before}\nA second thought.\n`);
  await page.push("Save");
  await page.getByText("Saved", { exact: true }).waitFor();
  await rig.api("kb_save", { path: "intent.md", text: before, base: rig.read(join(rig.kb, "intent.md")) });
  await until(async () => (await page.getByLabel("intent.md").inputValue()) === before);
  expect(await page.getByText("Saved", { exact: true }).count()).toBe(0);
});

test("all content can be reached and stays while it is read, in one time zone, and a page that cannot read says so", async () => {
  const page = await onPhone({ timezoneId: "Asia/Tokyo" });
  const say = (text: string) => rig.api("say", { room: "..", text });
  await rig.api("room", { room: "###x", join: true });
  for (let count = 1; count <= 50; count++) await say(`Line ${count}.`);
  await page.visit("rooms/50%");
  await page.shows("There is no room #50%");
  await page.getByRole("link", { name: "###x" }).click();
  await page.getByRole("heading", { name: "###x" }).waitFor();
  await page.getByRole("link", { name: "#.." }).click();
  await comesInSight(page.getByText("Line 50."));
  await page.getByRole("log").press("Home");
  await comesInSight(page.getByText("Line 1."));
  await say("Line 51.");
  await page.button("Show the newest").waitFor();
  expect(await isInSight(page.getByText("Line 1."))).toBe(true);

  await rig.api("job", { command: "exit 9" });
  await page.visit("activity");
  await comesInSight(page.button("Failures"));
  await page.push("Failures");
  await page.shows(/ended with exit status 9/);

  await page.visit("relay");
  await page.getByRole("heading", { name: "Generation 56" }).waitFor();
  await rig.api("handoff");
  await page.getByRole("link", { name: /Generation 58/ }).waitFor();
  expect(await page.getByRole("heading", { name: "Generation 56" }).count()).toBe(1);
  await page.push("Show earlier ones");
  await page.getByRole("link", { name: /^Generation 2\b/ }).click();
  await comesInSight(page.getByText("The letter of generation 2."));

  await page.setViewportSize(DESK);
  await rig.api("remind", { when: "2099-01-01T00:00:00Z", text: "Far off" });
  await page.route(/api\/pins/, (route) => route.abort());
  await page.visit("plan");
  await page.shows("2099-01-01 09:00");
  await comesInSight(page.getByText("This page is stale."));
  await page.unrouteAll();
  await page.getByText("This page is stale.").waitFor({ state: "detached" });
});
