import { describe, expect, test } from "vitest";
import { openBridge } from "../support/chat/home.ts";
import { SlackMock } from "../support/chat/slack.ts";
import { TelegramMock } from "../support/chat/telegram.ts";
import { until } from "../support/wait.ts";

const withGuests = (mock) => ({
  bridge: { channels: { [mock.channel(1)]: { allow_from: ["*"], require_mention: false } } },
  chat: { stored_reaction: "off" },
});

describe("rules that are the same on every platform", { concurrent: true }, () => {
  test("a guest does not read an answer that was also to the owner elsewhere", async (t) => {
    const rig = await openBridge(t, new SlackMock(), withGuests);
    const { mock } = rig;
    const asGuest = { chat: mock.channel(1), user: mock.user(2) };
    const { id } = await rig.heard(mock.say("How is it going?", asGuest).text);
    await rig.heard(mock.say("What are the salaries?").text);
    rig.endTurn("For the owner only.");
    await rig.heard(`not shown where message ${id} came from`);
    await rig.tool("reply", { message: id, text: "Going well." });
    await rig.heard(mock.say("And now?", asGuest).text);
    await rig.heard(mock.say("I wonder too.", { chat: asGuest.chat }).text);
    rig.endTurn("For the channel.");
    await rig.posted("For the channel.");
    await rig.flushed();
    const textsIn = (chat: string) => mock.posts().flatMap((each) => (each.chat === chat ? each.text : []));
    expect([textsIn(mock.direct), textsIn(asGuest.chat)]).toEqual([
      ["For the owner only."],
      ["Going well.", "For the channel."],
    ]);
  });

  test("a channel does not read an answer that was also to the owner in private", async (t) => {
    const rig = await openBridge(t, new SlackMock(), withGuests);
    const { mock } = rig;
    const { id } = await rig.heard(mock.say("Is it released?", { chat: mock.channel(1) }).text);
    await rig.heard((await rig.verb("send", { text: "What are the salaries?" })).text);
    rig.endTurn("For the owner only.");
    await rig.heard(`not shown where message ${id} came from`);
    await rig.tool("reply", { message: id, text: "It is released." });
    await rig.posted("It is released.");
    expect(mock.posts().map(({ text }) => text)).toEqual([
      expect.stringContaining("said in private"),
      "It is released.",
    ]);
  });

  test("floods from guests and strangers are bounded, and the owner is still heard", async (t) => {
    const rig = await openBridge(t, new TelegramMock(), withGuests);
    const { mock } = rig;
    for (let count = 0; count < 120; count++) {
      mock.say(`Guest ${count}.`, { chat: mock.channel(1), user: mock.user(2) });
      mock.say("Let me in.", { user: mock.user(10 + (count % 40)) });
    }
    await rig.heard(mock.say("The owner.").text);
    await rig.flushed();
    expect([rig.inbox().length, (await rig.verb("pairings")).length, mock.posts().length]).toEqual([101, 20, 21]);
    rig.context.db.exec("UPDATE chat_pairings SET askedAt = askedAt - 3600001");
    const [{ code }] = rig.context.db.all<{ code: string }>("SELECT code FROM chat_pairings");
    await expect(rig.verb("pair", { code })).rejects.toThrow("A code lasts an hour");
    mock.say("Is there room now?", { user: mock.user(70) });
    await rig.posted("relaygent pair", { chat: `@${mock.user(70)}` });
  });

  test("while nothing can be written, the owner is told, and no reply is repeated", async (t) => {
    const rig = await openBridge(t, new SlackMock(), () => ({ chat: { stored_reaction: "off" } }));
    const { mock, context } = rig;
    await rig.heard(mock.say("Go on.").text);
    await rig.tool("reply", { message: rig.inbox()[0].id, text: "Half a character: \ud83d" });
    context.db.exec("PRAGMA query_only = ON");
    await until(() => rig.health().includes("cannot send"));
    context.alerts.raise("storage", "The disk is full.");
    await until(() => mock.posts().length === 2);
    context.db.exec("PRAGMA query_only = OFF");
    await rig.flushed();
    expect(mock.posts().map(({ text }) => text)).toEqual(["Half a character: �", "⚠️ The disk is full."]);
  });

  test("a message that the first release left in the outbox goes to its agent's thread", async (t) => {
    const rig = await openBridge(t, new SlackMock());
    const { mock, context } = rig;
    await rig.stop();
    const thread = mock.startThread(mock.direct);
    const to = { platform: "slack", chat: mock.direct, thread: "", seat: 7 };
    const stored = JSON.stringify({ to, errand: { kind: "say", text: "From before." } });
    context.db.run("INSERT INTO chat_seats VALUES (7, 'slack', 'scout', ?, ?, NULL, 1)", mock.direct, thread);
    const sql = "INSERT INTO chat_outbox (platform, lane, key, errand) VALUES ('slack', ?, 'old', ?)";
    context.db.run(sql, mock.direct, stored);
    await rig.start();
    expect(await rig.posted("From before.")).toMatchObject({ chat: mock.direct, thread });
  });

  test("an agent whose topic was deleted gets a new one", async (t) => {
    const rig = await openBridge(t, new TelegramMock());
    const { mock, context } = rig;
    const scout = Object.create(context.runners.get("main"), { agent: { value: { name: "scout" } } });
    context.runners.set("scout", scout);
    context.changes.emit("joined", scout);
    const { thread } = await rig.posted("has started");
    mock.topics.clear();
    context.changes.emit("notice", "scout", "CI is green.");
    expect([thread, ""]).not.toContain((await rig.posted("CI is green.")).thread);
  });
});
