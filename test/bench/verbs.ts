import { join } from "node:path";
import { Database } from "../../harness/store/database.ts";
import { register } from "../support/irc.ts";
import type { Rig } from "../support/rig.ts";
import { inTurns, timeCommand, timed, withRigs } from "./kit.ts";

/** A year of one agent: 1,000 steps and about 5 handoffs a day, 50 messages, and 3 notes. */
const YEAR = { steps: 365_000, generations: 1825, messages: 18_250, notes: 1000 };

/** Each verb that reads, with its input and its command line. */
const READS: [verb: string, input: object, line?: string][] = [
  ["status", {}, "status"],
  ["list", { all: true }, "list --all"],
  ["peek", {}, "peek"],
  ["orient", {}, "orient"],
  ["history", {}, "history"],
  ["inbox", {}, "inbox"],
  ["questions", {}, "questions"],
  ["alerts", {}, "alerts"],
  ["usage", {}, "usage"],
  ["report", {}, "report"],
  ["search", { query: "parser" }, "search parser"],
  ["read", { ref: "2" }, "read 2"],
  ["kb_list", {}, "kb list"],
  ["kb_show", { name: "tasks" }, "kb show tasks"],
  ["kb_check", {}],
  ["kb_log", {}, "kb log"],
  ["reminders", {}, "reminders"],
  ["jobs", {}, "jobs"],
  ["pins", {}, "pins"],
  ["peers", {}, "peers"],
  ["asks", {}, "asks"],
  ["trace", { id: 1 }, "trace 1"],
  ["route", {}, "route show"],
  ["room", {}, "room show"],
  ["activity", {}],
  ["timeline", {}],
];
const WRITES: typeof READS = [
  ["send", { text: "Note this." }, "send Note this."],
  ["remind", { when: "in 9h", text: "Later." }],
  ["ask", { to: "main", text: "Why?" }, "ask --to main Why?"],
  ["say", { room: "quiet", text: "A line." }, "say --in quiet A line."],
];

export async function age(rig: Rig, years: number) {
  const db = new Database(join(rig.home, "state.db"), []);
  const [end, span] = [Date.now() - 60_000, years * 365 * 86_400_000];
  const generations = YEAR.generations * years;
  const fill = (count: number, insert: string) =>
    db.exec(`WITH RECURSIVE n(i, at, generation) AS (SELECT 1, ${end - span}, 1 UNION ALL
      SELECT i + 1, ${end - span} + i * ${Math.floor(span / count)}, 1 + i * ${generations} / ${count} FROM n WHERE i < ${count}) ${insert}`);
  const data = "json_object('id', i / 2, 'tool', 'Bash', 'label', 'Bash make', 'text', 'parser step ' || i)";
  fill(
    2 * YEAR.steps * years,
    `INSERT INTO events (at, agent, generation, kind, data) SELECT at, 'main', generation, iif(i % 2, 'call', 'result'), ${data} FROM n`,
  );
  fill(
    YEAR.steps * years,
    "INSERT INTO usage SELECT 'm' || i, at, 'main', generation, 'opus', 20000 + i % 200 * 700, 10, 300, 90000, 700, 0.05, 0 FROM n",
  );
  fill(
    generations,
    "INSERT OR REPLACE INTO generations (agent, generation, startedAt, endedAt, tokens, reason, author, letter) SELECT 'main', i, at, at + 1000, 170000, 'context', 'agent', '## Goal\nPort.\n## State\nPart ' || i || '\n## Next action\nGo on.' FROM n",
  );
  fill(
    YEAR.messages * years,
    "INSERT INTO messages (agent, key, sender, body, seal, storedAt, offers, offeredAt, deliveredAt, deliveredTo, answeredAt, answer) SELECT 'main', 'k' || i, iif(i % 2, 'owner', 'peer'), 'Message ' || i, 'abcdef01', at, 1, at, at, generation, at, 'Done.' FROM n",
  );
  fill(
    YEAR.messages * years,
    "INSERT INTO lines (room, at, author, kind, text) SELECT 'lobby', at, 'main', 'agent', 'Line ' || i FROM n",
  );
  db.run("UPDATE agents SET state = json_set(state, '$.generation', CAST(? AS INTEGER))", generations + 1);
  db.close();
  for (let note = 0; note < YEAR.notes * years; note++) {
    rig.write(
      join(rig.kb, `topics/${note % 50}/note-${note}.md`),
      `# Note ${note}\n\nOn the parser. See [[note-${note >> 1}]].\n`,
    );
  }
}

/** Prints a table of its own: milliseconds on a new home, after a year, and after ten. */
export const verbs = () =>
  withRigs(async (create) => {
    const rigs = [await create(), await create(), await create()];
    for (const [index, rig] of rigs.entries()) {
      await rig.asleep();
      await rig.cli("send", "--wait", "Hello.");
      await rig.cli("pause");
      await rig.cli("stop");
      if (index) await age(rig, 10 ** (index - 1));
      // With no daemon, a search builds the whole index first.
      await rig.cli("search", "parser");
      await rig.cli("start");
      await rig.api("room", { room: "quiet", join: true });
      await rig.api("kick", { room: "quiet", agent: "main" });
    }
    const mcp = (rig: Rig, method: string, params: object) => {
      const headers = {
        authorization: `Bearer ${rig.token()}`,
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
      };
      return fetch(`${rig.daemon().url}/mcp`, {
        method: "POST",
        headers,
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
      }).then((response) => response.text());
    };
    const tools = await mcp(rigs[0], "tools/list", {});
    const cell = async (measure: (rig: Rig) => number | Promise<number>) =>
      (
        await inTurns(
          7,
          rigs.map((rig) => () => measure(rig)),
        )
      )
        .map((ms) => Number(ms.toPrecision(2)))
        .join(" / ");
    console.log("\n| Verb | HTTP | MCP | CLI |\n|---|---|---|---|");
    for (const [verb, input, line] of [...READS, ...WRITES]) {
      const cells = [
        await cell((rig) => timed(() => rig.api(verb, input))),
        tools.includes(`"name":"${verb}"`)
          ? await cell((rig) => timed(() => mcp(rig, "tools/call", { name: verb, arguments: input })))
          : "",
        line ? await cell((rig) => timeCommand(rig, ...line.split(" "))) : "",
      ];
      console.log(`| \`${verb}\` | ${cells.join(" | ")} |`);
    }
    const clients = new Map(
      await Promise.all(
        rigs.map(async (rig) => [rig, await register(await rig.api("irc"), "bench", "server-time")] as const),
      ),
    );
    console.log(
      `\nIRC \`JOIN\` with its replay: ${await cell((rig) => timed(() => clients.get(rig).send("JOIN #default", "PART #default")))}\n`,
    );
  });
