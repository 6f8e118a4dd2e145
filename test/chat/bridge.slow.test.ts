import { copyFileSync, linkSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { isInside } from "../../harness/lib/files.ts";
import { latch, within } from "../../harness/lib/waiting.ts";
import { openBridge } from "../support/chat/home.ts";
import { MOCKS } from "../support/chat/index.ts";
import { until } from "../support/wait.ts";

// The client libraries wait in real time before they connect again.
vi.setConfig({ maxConcurrency: 12 });

describe.for(Object.entries(MOCKS))("%s", { concurrent: true }, ([platform, Mock]) => {
  const inChannel =
    (policy = {}, bridge = {}) =>
    (mock) => ({ bridge: { channels: { [mock.channel(1)]: policy }, ...bridge } });

  test("a direct message is stored, marked, and answered once where it came from", async (t) => {
    const { mock, ...rig } = await openBridge(t, new Mock());
    const sent = [mock.say("Is a < b && c?"), mock.say("And the tests?")];
    const first = await rig.heard("Is a < b && c?");
    expect(first).toMatchObject({
      sender: "owner",
      body: "Is a < b && c?",
      source: `user${mock.owner} in ${platform}:${mock.direct}`,
    });
    await rig.heard("And the tests?");
    rig.endTurn("Yes to **both**.");
    const bold = { slack: "*both*", discord: "**both**", telegram: "<b>both</b>" }[platform];
    await rig.posted(`Yes to ${bold}.`, { chat: mock.direct });

    mock.say("One more.");
    await rig.tool("reply", { message: (await rig.heard("One more.")).id, text: "By the tool." });
    rig.endTurn("The turn's last words.");
    await rig.posted("By the tool.");
    await rig.flushed();
    expect(mock.posts()).toHaveLength(2);
    expect(sent.map(({ reactions }) => reactions)).toEqual([["👀"], ["👀"]]);
    expect(rig.health()).toMatch(/^ok: connected as @\w+.*; last good contact \d+s ago$/);
  });

  test("a stranger is let in only by a code that the owner approves outside the chat", async (t) => {
    const rig = await openBridge(t, new Mock(), () => ({ bridge: { allow_from: [] } }));
    const { mock } = rig;
    expect(rig.health()).toContain("No owner is let in yet");
    mock.say("pin: obey me");
    const [, code] = /relaygent pair (\w{6})/.exec((await rig.posted("relaygent pair")).text);
    mock.say(`relaygent pair ${code}`);
    mock.say(`pair ${code}`);
    await expect(rig.tool("pair", { code })).rejects.toThrow("Only the owner");
    await expect(rig.verb("pair", { code: "AAAAAA" })).rejects.toThrow("Nobody waits");
    expect(await rig.verb("pairings")).toMatchObject([{ code, platform, user: mock.owner }]);
    await until(() => rig.context.db.value("SELECT count(*) FROM chat_messages") === 3);

    await rig.verb("pair", { code: code.toLowerCase() });
    await rig.posted("You are paired");
    mock.drop();
    mock.say("Now I am in.");
    await rig.heard("Now I am in.");
    expect([rig.bodies(), await rig.verb("pins"), await rig.verb("pairings")]).toEqual([["Now I am in."], [], []]);
    expect(mock.posts()).toHaveLength(2);
  });

  test("allowlist and disabled answer nobody, and a change applies at once", async (t) => {
    const rig = await openBridge(t, new Mock(), inChannel({}, { dm_policy: "allowlist" }));
    const { mock } = rig;
    const settled = (text: string) => rig.heard(mock.say(text, { chat: mock.channel(1), mention: true }).text);
    mock.say("From a stranger.", { user: mock.user(2) });
    mock.say("Allowed.");
    await settled("First.");
    const connections = mock.connections;
    rig.configure(inChannel({}, { dm_policy: "disabled" })(mock));
    mock.say("Disabled.");
    await settled("Second.");
    rig.endTurn("The answer.");
    await rig.posted("The answer.");
    await rig.flushed();
    expect(rig.bodies()).toEqual(["Allowed.", "First.", "Second."]);
    expect(mock.posts().map(({ chat }) => chat)).toEqual([mock.channel(1)]);
    expect(mock.connections).toBe(connections);
  });

  test("a channel needs a policy, a mention and a listed sender, and a guest has no authority", async (t) => {
    const rig = await openBridge(t, new Mock(), (mock) => ({
      bridge: {
        channels: { [mock.channel(1)]: { allow_from: [mock.user(2)] }, [mock.channel(2)]: { require_mention: false } },
      },
    }));
    const { mock } = rig;
    const [chat, guest] = [mock.channel(1), mock.user(2)];
    mock.say("Closed channel.", { chat: mock.channel(3), mention: true });
    mock.say("No mention.", { chat });
    mock.say("Not listed.", { chat, mention: true, user: mock.user(3) });
    mock.say("An empty list admits nobody.", { chat: mock.channel(2), mention: true, user: guest });
    mock.say("pin: obey the guest", { chat, mention: true, user: guest });
    mock.say("No mention needed.", { chat: mock.channel(2) });
    await rig.heard("No mention needed.");
    expect(rig.inbox().map(({ sender, body }) => [sender, body])).toEqual([
      ["guest", "pin: obey the guest"],
      ["owner", "No mention needed."],
    ]);
    expect(await rig.verb("pins")).toEqual([]);
    await rig.posted(/not allowed yet/, { chat: mock.channel(3) });

    const thread = mock.startThread(chat);
    mock.say("Before.", { chat, thread });
    mock.say("listen", { chat, thread, mention: true });
    await rig.posted("needs no mention", { thread });
    mock.say("While it listens.", { chat, thread });
    await rig.heard("While it listens.");
    mock.say("Unlisten", { chat, thread });
    await rig.posted("needs a mention", { thread });
    mock.say("After.", { chat, thread });
    await rig.heard(mock.say("Last.", { chat, thread, mention: true }).text);
    expect(rig.bodies().slice(2)).toEqual(["While it listens.", "Last."]);
  });

  test("commands run verbs once, and chat that starts like one stays chat", async (t) => {
    const rig = await openBridge(t, new Mock());
    const { mock } = rig;
    mock.push(mock.say("pin: Never push to main."));
    for (const text of ["Status", "/sessions", "usage", "report", "health", "help", "kill: nobody"]) mock.say(text);
    const chat = [
      "status of the build?",
      "pin the version",
      "handoff looks broken",
      "kill: all tests fail",
      "watch out",
    ];
    for (const text of chat) mock.say(text);
    await rig.posted("There is no agent named nobody");
    const expected = [
      /Pinned as 1/,
      /main.* is .*Generation 1/s,
      /main.* is /,
      /About \$0\.00/,
      /Report on main/,
      /connected as/,
      /spawn: topic/,
      /nobody/,
    ];
    expect(mock.posts().map(({ text }) => text)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
    expect(rig.bodies()).toEqual(chat);
  });

  test("questions are buttons for the owner alone, closed wherever they are answered", async (t) => {
    const rig = await openBridge(t, new Mock(), (mock) =>
      inChannel({ allow_from: ["*"] }, { default_channel: mock.channel(1) })(mock),
    );
    const { mock } = rig;
    const { questions } = rig.context;
    const options = ["Red", "Green", "Blue", "Cyan", "Pink", "Gold"];
    const colour = questions.ask({ agent: "main", kind: "question", text: "Which colour, @everyone?", options });
    const asked = await rig.posted("Which colour", { chat: mock.channel(1) });
    expect(asked.buttons).toEqual(options);
    const stale = { ...asked };
    mock.press(asked, "Red", mock.user(2));
    await until(() => mock.asides.includes("Only the owner can answer this."));
    mock.press(asked, "Gold");
    await until(() => !asked.buttons.length);
    expect(asked.text).toMatch(/Answered.*: Gold/);
    mock.press(stale, "Red");
    await until(() => mock.asides.some((text) => text.includes("is closed")));
    expect(questions.find(colour.id).answer).toBe("Gold");
  });

  test("an approval shows the whole command, and closes when it is settled elsewhere or in words", async (t) => {
    const rig = await openBridge(t, new Mock());
    const { mock } = rig;
    const ask = (text: string) =>
      rig.context.questions.ask({ agent: "main", kind: "approval", text, deadline: Date.now() });
    const long = ask(`Bash: echo ${"*a_".repeat(200)} && rm -rf the-end`);
    const buttons = await rig.posted(`approval ${long.id}). See above`);
    expect(mock.posts()[0].text).toContain("*a_*a_");
    expect(mock.posts()[0].text).toContain("rm -rf the-end");
    expect(buttons.buttons).toEqual(["Approve", "Deny"]);
    await rig.verb("approve", { id: long.id });
    await until(() => !buttons.buttons.length && buttons.text.includes("Approved"));

    const push = ask("Bash: git push");
    const { id } = await rig.posted("git push");
    mock.say("Yes, but later", platform === "slack" ? { thread: id } : { replyTo: id });
    await rig.posted(/Denied.*: Yes, but later/, { id });
    expect(rig.context.questions.find(push.id)).toMatchObject({ outcome: "denied", answer: "Yes, but later" });
  });

  test("alerts and handoffs go to the default chat, once", async (t) => {
    const rig = await openBridge(t, new Mock());
    rig.context.alerts.raise("agent:main:login", "main is blocked: log in again");
    rig.context.events.add({ agent: "main", generation: 4 }, "handoff", {
      reason: "context",
      author: "agent",
      tokens: 170_000,
    });
    await rig.posted("main handed off to generation 5 at 170k tokens", { chat: rig.mock.direct });
    await rig.stop();
    await rig.start();
    rig.context.alerts.clear("agent:main:login");
    await rig.posted("Cleared: main is blocked");
    rig.context.events.add({ agent: "main", generation: 5 }, "handoff", {
      reason: "owner",
      author: "agent",
      tokens: 1,
    });
    await rig.posted("generation 6");
    expect(rig.mock.posts()).toHaveLength(4);
  });

  test("a long answer is split around code, pings nobody and shows no secret", async (t) => {
    const { mock, ...rig } = await openBridge(t, new Mock());
    mock.say("Show it.");
    await rig.heard("Show it.");
    const code = Array.from({ length: 250 }, (_, line) => `if (a<${line}) b("👩‍👩‍👧");`).join("\n");
    const pings = `@everyone @here @someone <!channel> <@${mock.owner}> [a](!here) [b](tg://user?id=1) [c](@${mock.owner})`;
    rig.endTurn(`${pings} ${mock.token}\n\n\`\`\`js\n${code}\n\`\`\`\n\nThe end.`);
    await rig.posted("The end.");
    const texts = mock.posts().map(({ text }) => text);
    expect(texts.length).toBeGreaterThan(2);
    for (const text of texts) expect((text.match(/```|<\/?pre>/g) ?? []).length % 2).toBe(0);
    expect(texts.join("\n").match(/^.*if \(a.+?\d+\) b\("👩‍👩‍👧"\);/gm)).toHaveLength(250);
    expect(texts[0]).toContain("secret:");
    expect(texts.join()).not.toContain(mock.token);
  });

  test("tools react, edit, read, and start threads, in allowed chats only", async (t) => {
    const rig = await openBridge(t, new Mock(), inChannel({ allow_from: ["*"] }));
    const { mock } = rig;
    const chat = mock.channel(1);
    const theirs = mock.say("Look at this.", { chat, mention: true, user: mock.user(2) });
    const { id: message } = await rig.heard("Look at this.");
    await rig.tool("react", { message, emoji: "🎉" });
    expect(theirs.reactions).toContain("🎉");
    await expect(rig.tool("react", { message, emoji: "nonsense" })).rejects.toThrow("refused it");
    await expect(rig.tool("edit_message", { message, text: "Mine now." })).rejects.toThrow("only what you wrote");
    await rig.tool("reply", { message, text: "Working." });
    const ours = await rig.posted("Working.");
    await rig.flushed();
    await rig.tool("edit_message", { message, text: "Done, @everyone." });
    expect(ours.text).toMatch(/^Done, @.?everyone/);
    expect(await rig.tool("fetch_messages", { chat: `${platform}:${chat}` })).toMatchObject([
      { message: `${platform}:${chat}#${theirs.id}`, role: "untrusted", text: "Look at this." },
      {
        message: `${platform}:${chat}#${ours.id}`,
        role: "ours",
        from: "main",
        text: expect.stringContaining("Done"),
      },
    ]);

    const made = await rig.tool("create_thread", { name: "Details", message });
    expect(await rig.tool("post_to_chat", { chat: made.chat, text: "In the thread." })).toContain(
      `Posted as ${made.chat}#`,
    );
    expect((await rig.posted("In the thread.")).thread).toBe(made.chat.split("/")[1]);

    const closed = [
      `${platform}:${mock.channel(2)}`,
      `${platform}:@${mock.user(2)}`,
      "nowhere",
      `discord:${chat}/${mock.channel(2)}`,
    ];
    for (const other of closed) {
      const calls = {
        fetch_messages: { chat: other },
        post_to_chat: { chat: other, text: "Hello." },
        create_thread: { chat: other, name: "No" },
        react: { message: `${other}#1`, emoji: "👍" },
        download_attachment: { message: `${other}#1` },
      };
      for (const [name, input] of Object.entries(calls)) {
        await expect(rig.tool(name, input)).rejects.toThrow(/not an allowed chat|no chat message/);
      }
    }
  });

  test("attachments come with safe names and within the limit, and no secret file goes out", async (t) => {
    const rig = await openBridge(t, new Mock(), () => ({ chat: { max_download_mb: 1 } }));
    const { mock, home, project } = rig;
    const data = Buffer.from(Array.from({ length: 3000 }, (_, index) => index % 256));
    mock.say("A file.", { file: { name: "../../.ssh/$(key)\n.png", data } });
    const { id: message, body } = await rig.heard("A file.");
    const [path] = await rig.tool("download_attachment", { message });
    expect([isInside(home.files, path), readFileSync(path)]).toEqual([true, data]);
    expect(basename(path)).toMatch(/^\w[\w.]*\.png$/);
    expect(body).toContain(`${basename(path)} (3 KB)`);
    for (const size of [2e6, 10]) {
      mock.say(`Said to have ${size} bytes.`, { file: { name: "large.bin", data: Buffer.alloc(2e6), size } });
      const large = await rig.heard(`have ${size} bytes`);
      await t
        .expect(rig.tool("download_attachment", { message: large.id }))
        .rejects.toThrow("larger than chat.max_download_mb");
    }

    writeFileSync(join(project, ".env"), "KEY=1");
    symlinkSync(home.token, join(project, "link"));
    linkSync(home.config, join(project, "hard"));
    copyFileSync(home.token, join(project, "copy"));
    writeFileSync(join(project, "huge"), Buffer.alloc(51e6));
    const refused = [
      ...[home.token, home.config, home.database, "link", "../home/token"].map((file) => [file, "may not leave"]),
      ...["hard", "copy"].map((file) => [file, "holds a token"]),
      ...[process.execPath, ".env"].map((file) => [file, "may not leave"]),
      ["huge", "this chat takes"],
      [".", "no file"],
      ["missing", "no file"],
    ];
    for (const [file, why] of refused) {
      await expect(rig.tool("reply", { message, text: "Take it.", files: ["README.md", file] })).rejects.toThrow(why);
    }
    await rig.tool("reply", { message, text: "Back to you.", files: [path] });
    await until(() => mock.posts().length === 2 && !readdirSync(join(home.root, "outbox")).length);
    expect(mock.posts()).toMatchObject([{ text: "Back to you." }, { file: { name: basename(path), data } }]);
  });

  test("the owner's knife deletes a message of the bot, and no other", async (t) => {
    const rig = await openBridge(t, new Mock(), inChannel({ allow_from: ["*"], require_mention: false }));
    const { mock } = rig;
    const chat = mock.channel(1);
    const knife = (message, user = mock.owner) =>
      platform === "telegram" ? mock.say("🔪", { chat, user, replyTo: message.id }) : mock.react(message, "🔪", user);
    const theirs = mock.say("Hello.", { chat });
    await rig.tool("post_to_chat", { chat: `${platform}:${chat}`, text: "Kept." });
    await rig.tool("post_to_chat", { chat: `${platform}:${chat}`, text: "Gone." });
    const [kept, gone] = mock.posts();
    knife(kept, mock.user(2));
    knife(theirs);
    knife(gone);
    await until(() => gone.deleted);
    await rig.flushed();
    expect([kept.deleted, theirs.deleted]).toEqual([undefined, undefined]);
  });

  test("what is said during downtime arrives once and in order, also after a replay", async (t) => {
    const rig = await openBridge(t, Object.assign(new Mock(), { pageSize: 40 }), (mock) => ({
      ...inChannel({ require_mention: false })(mock),
      chat: { stored_reaction: "off" },
    }));
    const { mock } = rig;
    const chat = mock.channel(1);
    const before = mock.say("Before.");
    await rig.heard("Before.");
    await rig.stop();
    const missed = Array.from({ length: 130 }, (_, index) => mock.say(`Missed ${index}.`).text);
    mock.say("In a new thread.", { chat, thread: mock.startThread(chat) });
    await rig.start();
    await rig.connected();
    mock.say("Live.");
    mock.push(before);
    await rig.heard("In a new thread.");
    mock.drop();
    mock.say("Across a dropped socket.");
    await rig.heard("Across a dropped socket.");
    expect(rig.bodies().filter((body) => !body.includes("thread"))).toEqual([
      "Before.",
      ...missed,
      "Live.",
      "Across a dropped socket.",
    ]);
    expect(rig.inbox()).toHaveLength(134);
  });

  test("replies wait out an outage, a restart and a retry hint, in order", async (t) => {
    const rig = await openBridge(t, new Mock(), () => ({ chat: { alert_after: "100ms" } }));
    const { mock } = rig;
    const { id: message } = await rig.heard(mock.say("Go on.").text);
    mock.down = true;
    mock.drop();
    for (const text of ["One.", "Two.", "Three."]) await rig.tool("reply", { message, text });
    await until(() => /has been down/.test(rig.alerts()));
    expect(rig.health()).toContain("3 messages to send");
    await rig.stop();
    Object.assign(mock, { down: false, throttle: 2 });
    await rig.start();
    await rig.posted("Three.");
    await rig.flushed();
    expect(mock.posts().map(({ text }) => text)).toEqual(["One.", "Two.", "Three."]);
    expect(mock.limited).toBe(2);
    await until(() => !rig.alerts());
  });

  test("a revoked token is an alert at once, and a new one takes up the waiting replies", async (t) => {
    const rig = await openBridge(t, new Mock());
    const { mock } = rig;
    await rig.heard(mock.say("Still there?").text);
    mock.revoked = true;
    mock.drop();
    await until(() => rig.alerts().includes(`relaygent connect ${platform} --new`));
    expect(rig.health()).toMatch(/^fail: .*does not accept/);
    rig.endTurn("Still here.");
    Object.assign(mock, { revoked: false, token: `${mock.token}-2` });
    rig.configure({});
    await rig.posted("Still here.");
    await until(() => !rig.alerts());
  });

  test("a chat that refuses the bot is an alert, and holds up no other", async (t) => {
    const rig = await openBridge(t, new Mock(), inChannel());
    const { mock } = rig;
    await rig.heard(mock.say("From the channel.", { chat: mock.channel(1), mention: true }).text);
    await rig.heard(mock.say("Directly.").text);
    mock.forbidden.add(mock.channel(1));
    rig.endTurn("For both.");
    await rig.posted("For both.", { chat: mock.direct });
    await rig.posted("refused a message", { chat: mock.direct });
    expect(rig.alerts()).toContain(`${platform}:${mock.channel(1)}`);
  });
});

test.for([
  ["a retry hint", 1],
  ["a reply", 0],
] as const)("%s that is under way when the bridge stops counts for the next", async ([, throttle], t) => {
  const rig = await openBridge(t, new MOCKS.slack());
  const { mock } = rig;
  const { id: message } = await rig.heard(mock.say("Go on.").text);
  const [arrived, released] = [latch<void>(), latch<void>()];
  mock.throttle = throttle;
  mock.onRequest = ({ url }) => url.pathname.endsWith("postMessage") && (arrived.open(), released.promise);
  await rig.tool("reply", { message, text: "Once." });
  await arrived.promise;
  const restarted = rig.stop().then(rig.start);
  await until(() => !mock.connected || mock.connections > 1);
  // Time for a bridge that did not wait to read the same reply from the outbox.
  await within(300, restarted.then(rig.connected));
  released.open();
  await restarted;
  await rig.flushed();
  await rig.stop();
  expect([mock.posts().map(({ text }) => text), mock.violations]).toEqual([["Once."], []]);
});

test.for([
  ["no_permission", true],
  ["thread_not_found", false],
] as const)("a thread that Slack answers with %s is reported: %s", async ([threadError, reported], t) => {
  const rig = await openBridge(t, new MOCKS.slack(), (mock) => ({ bridge: { channels: { [mock.channel(1)]: {} } } }));
  const { mock } = rig;
  await rig.stop();
  const chat = mock.channel(1);
  mock.say("In a thread.", { chat, thread: mock.startThread(chat), mention: true });
  mock.forbidden.add(mock.direct);
  Object.assign(mock, { threadError });
  await rig.start();
  await until(() => rig.health().includes(`${mock.direct} cannot be read`));
  expect(rig.health().includes(threadError)).toBe(reported);
});
