import { expect, test } from "vitest";
import { incomingOf as fromDiscord } from "../../harness/chat/platforms/discord/messages.ts";
import { incomingOf as fromSlack } from "../../harness/chat/platforms/slack/messages.ts";
import { incomingOf as fromTelegram } from "../../harness/chat/platforms/telegram/messages.ts";

const telegram = (parts: object) =>
  fromTelegram(
    { message_id: 1, date: 1, chat: { id: 1, type: "private" }, from: { id: 1 }, ...parts } as any,
    { id: 9, username: "relay_bot" } as any,
  );
const slack = (parts: object) => fromSlack({ ts: "1.1", user: "U1", ...parts }, "@U1", "UBOT");
const discord = (parts: object) =>
  fromDiscord(
    {
      id: "1",
      type: 0,
      author: { id: "1" },
      content: "",
      mentions: [],
      mention_roles: [],
      attachments: [],
      ...parts,
    } as any,
    { chat: "@1", thread: "" },
    "9",
    new Set(),
  );

test("a rich message of Telegram's keeps its order, links, tables and files", () => {
  const paragraph = (text: unknown) => ({ type: "paragraph", text });
  const blocks = [
    { type: "heading", size: 2, text: "Plan" },
    paragraph([
      { type: "mention", text: "@relay_bot" },
      " see ",
      { type: "url", text: { type: "bold", text: "this" }, url: "https://a.invalid" },
    ]),
    { type: "list", items: [{ label: "1.", has_checkbox: true, is_checked: true, blocks: [paragraph("Port")] }] },
    { type: "pre", language: "sh", text: "make\nmake test" },
    {
      type: "table",
      cells: [
        [{ text: "a" }, {}],
        [{ text: "1" }, { text: "2" }],
      ],
    },
    {
      type: "details",
      summary: "More",
      blocks: [{ type: "photo", photo: [{ file_id: "small" }, { file_id: "large" }], caption: { text: "A graph" } }],
    },
    { type: "hologram" },
  ];
  expect(telegram({ rich_message: { blocks } })).toMatchObject({
    text: "## Plan\n see this (https://a.invalid)\n1. [x] Port\n```sh\nmake\nmake test\n```\n| a |  |\n| 1 | 2 |\nMore\nA graph",
    mentioned: true,
    attachments: [{ id: "large", name: "photo.jpg" }],
    unread: ["hologram"],
  });
});

test("polls, checklists and places are read, and what nobody said is not", () => {
  const tasks = [
    { id: 1, text: "Port", completion_date: 5 },
    { id: 2, text: "Test" },
  ];
  const checklist = { title: "Today", tasks };
  expect(
    [
      telegram({ poll: { question: "Which?", options: [{ text: "A" }, { text: "B" }] } }),
      discord({
        poll: { question: { text: "Which?" }, answers: [{ poll_media: { text: "A" } }, { poll_media: { text: "B" } }] },
      }),
      telegram({ checklist }),
      telegram({ checklist_tasks_added: { tasks: tasks.slice(1) } }),
      telegram({ checklist_tasks_done: { checklist_message: { checklist }, marked_as_done_task_ids: [2] } }),
      telegram({ location: { latitude: 1, longitude: 2 }, venue: { title: "Dock", address: "Quay 1" } }),
      discord({
        message_snapshots: [
          {
            message: {
              content: "",
              attachments: [],
              embeds: [{ title: "Down", fields: [{ name: "db", value: "red" }] }],
            },
          },
        ],
      }),
      telegram({ forum_topic_created: {} }),
      telegram({ pinned_message: {} }),
      slack({ subtype: "channel_join", text: "joined" }),
    ].map((message) => message?.text),
  ).toEqual([
    "[poll] Which?\n- A\n- B",
    "[poll] Which?\n- A\n- B",
    "[checklist] Today\n- [x] Port\n- [ ] Test",
    "[added to a checklist]\n- [ ] Test",
    "[changed in a checklist]\n- [x] Test",
    "[location] 1, 2\nDock\nQuay 1",
    "[forwarded; not the sender's own words] Down\ndb: red",
    undefined,
    undefined,
    undefined,
  ]);
});

test("a table pasted into Slack is read with each kind of cell, and a link's preview is not", () => {
  const elements = [
    { type: "text", text: "a <b> | " },
    { type: "link", url: "https://a.invalid" },
  ];
  const rich = { type: "rich_text", elements: [{ type: "rich_text_section", elements }] };
  const table = {
    type: "table",
    rows: [
      [rich, null],
      [
        { type: "raw_text", text: "x" },
        { type: "raw_number", value: 0 },
      ],
    ],
  };
  const preview = { from_url: "https://a.invalid", text: "A page", blocks: [{ type: "video" }] };
  const shown = "| a <b> \\| https://a.invalid |  |\n| x | 0 |";
  expect(slack({ text: "See", blocks: [rich], attachments: [{ blocks: [table] }, preview] })).toMatchObject({
    text: `See\n${shown}`,
    unread: [],
  });
  expect(slack({ blocks: [table] }).text).toBe(shown);
  expect(slack({ attachments: [{ is_share: true, message_blocks: [{ message: { blocks: [table] } }] }] }).text).toBe(
    `[forwarded; not the sender's own words] ${shown}`,
  );
});
