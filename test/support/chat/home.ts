import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "vitest";
import { stringify } from "yaml";
import { openChat } from "../../../harness/daemon/chat.ts";
import { openContext } from "../../../harness/daemon/context.ts";
import { claimHome, homeAt } from "../../../harness/home/layout.ts";
import { createKnowledgeBase } from "../../../harness/memory/knowledge-base.ts";
import { callVerb } from "../../../harness/verbs/index.ts";
import { ROOT } from "../rig.ts";
import { put } from "../setup.ts";
import { until } from "../wait.ts";
import { skippingClock } from "./clock.ts";
import { posted } from "./index.ts";
import type { Mock } from "./mock.ts";

/** A home on one mock, with the real client library and no session: the test plays the agent. */
export async function openBridge<Platform extends Mock>(
  { onTestFinished, expect }: TestContext,
  mock: Platform,
  settings: (mock: Platform) => { bridge?: object; [section: string]: object } = () => ({}),
) {
  const clock = skippingClock();
  mock.now = clock.now;
  await mock.start();
  const root = realpathSync(mkdtempSync(join(tmpdir(), "relaygent-chat-")));
  const [home, project] = [homeAt(join(root, "home")), join(root, "project")];
  put(root, { "project/README.md": "A project.\n", "home/kb/intent.md": "Test the chat.\n" });
  claimHome(home, project);
  createKnowledgeBase(home.kb, join(ROOT, "kb-template"));
  const write = ({ bridge = {}, ...rest }) =>
    writeFileSync(home.config, stringify({ ...rest, [mock.platform]: mock.settings(bridge) }));
  write(settings(mock));
  const errors: unknown[] = [];
  const never = new AbortController().signal;
  const origin = { agent: "main", generation: 1 };

  const rig = {
    mock,
    home,
    project,
    context: undefined as ReturnType<typeof openContext>,
    /** As a new daemon does. */
    async start() {
      const context = (rig.context = openContext(ROOT, home));
      Object.assign(context, { daemon: {}, report: (error: unknown) => errors.push(error) });
      context.parts.chat = openChat(context, clock);
      context.changes.on("settings", () => void context.parts.chat.sync());
      await context.parts.chat.sync();
    },
    connected: () => until(() => mock.connected && /connected as(?!.*reading)/.test(rig.health()), "the bridge"),
    async stop() {
      await rig.context.parts.chat.stop();
      rig.context.indexer.stop();
      await until(() => !mock.connected);
    },
    configure(more: object) {
      write(more);
      rig.context.reloadSettings();
    },
    health: () =>
      rig.context.parts.chat
        .health()
        .map(({ level, text }) => `${level}: ${text}`)
        .join("\n"),
    alerts: () =>
      rig.context.alerts
        .open()
        .map(({ text }) => text)
        .join("\n"),
    verb: (name: string, input = {}): Promise<any> => callVerb(rig.context, { role: "owner" }, name, input, never),
    tool: (name: string, input = {}): Promise<any> =>
      callVerb(
        rig.context,
        { role: "agent", runner: rig.context.runners.get("main"), live: origin as any },
        name,
        input,
        never,
      ),
    inbox: () => rig.context.inbox.list("main", 10_000).reverse(),
    bodies: () => rig.inbox().map(({ body }) => body),
    /** The stored message with this text, as a session that has been given it holds it. */
    async heard(text: string) {
      const message = await until(
        () => rig.inbox().find(({ body }) => body.includes(text)),
        `the inbox to hold ${text}`,
      );
      rig.context.inbox.markOffered([message]);
      rig.context.inbox.confirm(origin, `[end of message ${message.id} #${message.seal}]`, Date.now());
      return message;
    },
    endTurn: (answer: string) => rig.context.inbox.answerHeld("main", answer),
    /** Once the bridge knows it too, as it does before a person could react. */
    async posted(text: string | RegExp, where = {}) {
      const message = await posted(mock, text, where);
      const isKept = () => rig.context.db.value("SELECT 1 FROM chat_messages WHERE id = ?", message.id);
      await until(() => isKept() || !rig.health().includes("to send"));
      return message;
    },
    /** Nothing waits in the outbox, so what has not been posted will not be. */
    flushed: () =>
      until(() => !rig.context.db.value("SELECT count(*) FROM chat_outbox WHERE doneAt IS NULL"), "the outbox"),
  };
  onTestFinished(async () => {
    await rig.stop();
    mock.close();
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    expect({ errors, violations: mock.violations, pings: mock.pings }).toEqual({
      errors: [],
      violations: [],
      pings: [],
    });
  });
  await rig.start();
  await rig.connected();
  return rig;
}
