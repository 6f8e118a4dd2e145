import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { DiscordMock } from "../support/chat/discord.ts";
import { openBridge } from "../support/chat/home.ts";
import { SlackMock } from "../support/chat/slack.ts";
import { TelegramMock } from "../support/chat/telegram.ts";
import { until } from "../support/wait.ts";

describe("what is particular to one platform", { concurrent: true }, () => {
  test("Telegram is polled through any number of conflicts, and says so meanwhile", async (t) => {
    const rig = await openBridge(t, new TelegramMock(), () => ({ chat: { alert_after: "200ms" } }));
    const { mock } = rig;
    mock.rival = true;
    mock.drop();
    await until(() => mock.conflicts >= 3);
    expect(rig.alerts()).toContain("another program takes this bot's messages");
    expect(rig.health()).toMatch(/^warn: not connected.*last good contact \d+s ago/);
    mock.say("At last.");
    mock.rival = false;
    await rig.heard("At last.");
    await until(() => !rig.alerts());
  });

  test.for([TelegramMock, SlackMock, DiscordMock])(
    "a message that cannot be stored is taken later (%o)",
    async (Mock, t) => {
      const rig = await openBridge(t, new Mock() as TelegramMock & SlackMock);
      const { mock, context } = rig;
      context.db.exec("CREATE TEMP TRIGGER full BEFORE INSERT ON messages BEGIN SELECT raise(ABORT, 'no room'); END");
      mock.say("Keep me.");
      await until(() => rig.health().includes("no room"));
      if (mock.platform !== "discord") expect(mock.updates?.length ?? mock.unacknowledged.size).toBe(1);
      expect(mock.messages[0].reactions).toEqual([]);
      context.db.exec("DROP TRIGGER full");
      await rig.heard("Keep me.");
      await until(() => !(mock.updates?.length ?? mock.unacknowledged?.size));
      expect(rig.inbox()).toHaveLength(1);
    },
  );

  test.for([SlackMock, DiscordMock])("the file of a forwarded message can be fetched (%o)", async (Mock, t) => {
    const rig = await openBridge(t, new Mock());
    const { id } = rig.mock.say("", { forwarded: true, file: { name: "plan.txt", data: Buffer.from("The plan") } });
    expect((await rig.heard("Theirs.")).body).toMatch(/^\[forwarded.*\[attached: plan.txt/s);
    const saved = await rig.tool("download_attachment", { message: `${rig.mock.platform}:${rig.mock.direct}#${id}` });
    expect(readFileSync(String(saved), "utf8")).toBe("The plan");
  });

  test.for([
    [TelegramMock, { story: { id: 1 } }, "story"],
    [TelegramMock, { next_years_kind: {} }, "next years kind"],
    [SlackMock, { attachments: [{ blocks: [{ type: "data_chart" }] }] }, "data chart"],
    [DiscordMock, { components: [{ type: 12, items: [] }] }, "components"],
  ] as const)("both sides are told of a part that cannot be read (%o, %j)", async ([Mock, wire, part], t) => {
    const rig = await openBridge(t, new Mock());
    rig.mock.say("", { wire });
    expect((await rig.heard("could not be read")).body).toContain(part);
    await rig.posted(`cannot read this part of your message: ${part}`);
  });

  test("another Telegram bot's message is new, although its id has been seen", async (t) => {
    const rig = await openBridge(t, new TelegramMock());
    const { mock } = rig;
    const first = mock.say("To the first bot.");
    await rig.heard("first bot");
    await rig.flushed();
    Object.assign(mock, { token: "901:another-token", bot: "901" });
    rig.configure({});
    mock.say("To the second bot.", { id: first.id, at: first.at + 60_000 });
    await rig.heard("second bot");
  });

  test.for([SlackMock, DiscordMock])(
    "a socket that is open and silent is found out and replaced (%o)",
    async (Mock, t) => {
      const rig = await openBridge(t, new Mock(), () => ({ chat: { check_every: "1s" } }));
      const { mock } = rig;
      mock.silent = true;
      mock.say("Never pushed.");
      await rig.heard("Never pushed.");
      await until(() => mock.connections === 2);
    },
  );

  test("Slack's refresh loses nothing, and /sessions works as a slash command", async (t) => {
    const rig = await openBridge(t, new SlackMock());
    const { mock } = rig;
    mock.refresh();
    await until(() => !mock.connected || mock.connections === 2);
    mock.say("Between two sockets.");
    await rig.heard("Between two sockets.");
    await rig.connected();
    mock.slash("/sessions");
    await rig.posted("*main* is", { chat: mock.direct });
  });

  test("a Slack name that could not be fetched is asked for again", async (t) => {
    const rig = await openBridge(t, new SlackMock());
    const { mock } = rig;
    mock.down = true;
    expect((await rig.heard(mock.say("First.").text)).source).toMatch(/^U1001 in/);
    mock.down = false;
    expect((await rig.heard(mock.say("Second.").text)).source).toMatch(/^userU1001 in/);
  });

  test("a file within the platform's limit is queued while its bridge is down", async (t) => {
    const rig = await openBridge(t, new TelegramMock());
    const { id: message } = await rig.heard(rig.mock.say("Send it.").text);
    await rig.stop();
    writeFileSync(join(rig.project, "large"), Buffer.alloc(11e6));
    expect(await rig.tool("reply", { message, text: "Here.", files: ["large"] })).toBe("Answered.");
  });

  test("a Slack reply under an old message is found after downtime", async (t) => {
    const rig = await openBridge(t, new SlackMock());
    const { mock } = rig;
    const old = mock.say("Old.");
    await rig.heard("Old.");
    mock.drop();
    await rig.heard(mock.say("Newer.").text);
    await rig.stop();
    mock.say("Under the old one.", { thread: old.id });
    await rig.start();
    await rig.heard("Under the old one.");
    rig.endTurn("In that thread.");
    await rig.posted("In that thread.", { thread: old.id });
  });

  test("Discord's resume replays events, and a lost response repeats no reply", async (t) => {
    const rig = await openBridge(t, new DiscordMock());
    const { mock } = rig;
    await rig.heard(mock.say("Once.").text);
    mock.drop();
    await until(() => mock.resumes === 1);
    await rig.heard(mock.say("After the resume.").text);
    mock.cut = 1;
    rig.endTurn("Once, too.");
    await rig.posted("Once, too.");
    await rig.flushed();
    expect([rig.bodies(), mock.posts().length, mock.cut]).toEqual([["Once.", "After the resume."], 1, 0]);
  });

  test("on Discord, a mention of the bot's own role is a mention of the bot", async (t) => {
    const rig = await openBridge(t, new DiscordMock(), (mock) => ({ bridge: { default_channel: mock.channel(1) } }));
    const { mock } = rig;
    mock.say("<@&700000000000000002> Another role.", { chat: mock.channel(1) });
    mock.say(`<@&${mock.role}> By role.`, { chat: mock.channel(1) });
    await rig.heard("By role.");
    expect(rig.bodies()).toEqual(["By role."]);
  });

  test("a Discord bridge that is stopped while its socket opens leaves none behind", async (t) => {
    const rig = await openBridge(t, new DiscordMock());
    const { mock } = rig;
    await new Promise((resolve) => {
      mock.onHandshake = () => rig.stop().then(resolve);
      mock.drop();
    });
    await new Promise(setImmediate);
    expect(mock.openSockets).toBe(1);
    await until(() => !mock.openSockets);
  });

  test("without its intent Discord still carries direct messages, and the intent is named", async (t) => {
    const rig = await openBridge(t, Object.assign(new DiscordMock(), { contentIntent: false }));
    await rig.heard(rig.mock.say("Directly.").text);
    expect(rig.health()).toContain("warn: The Message Content intent is off");
  });
});
