import { join } from "node:path";
import { Database } from "../../harness/store/database.ts";
import { createFleet } from "./fleet.ts";
import { FIX, testOf } from "./goal.ts";
import { bash, call } from "./rig.ts";
import { put } from "./setup.ts";

export const EARLIER_GENERATIONS = 55;

const GOAL = `Port the calculator to TypeScript.

## Done when

- No JavaScript is left in src (measure: \`find src -name '*.js' | wc -l\`, down to 0)
- The tests pass (check: \`node --test\`)
`;

/**
 * A relay with `main` in generation 57 of a goal, `ada` with work in a worktree, and `bob`. The first 55 generations
 * are written into the record, with 21 days of spending.
 */
export async function createBusyHome() {
  const rig = await createFleet({
    config: { agent: { gated_tools: ["Bash(touch *)", "Write(**/gated.txt)"] }, relay: { review: "off" } },
  });
  put(rig.project, {
    "sum.js": "exports.add = (a, b) => a - b;\n",
    "test/sum.test.js": testOf("sum", "add(1, 2), 3"),
    "schema.sql": "-- old\nSELECT 1;\n",
    "gated.txt": "Keep this.\nOld line.\n",
    ...Object.fromEntries(["a", "b", "c"].map((name) => [`src/${name}.js`, `export const name = "${name}";\n`])),
  });
  rig.repository();
  rig.write(
    join(rig.kb, `letters/main/${EARLIER_GENERATIONS}.md`),
    "## State\n\nUnder way.\n\n## Next action\n\nGo on.\n",
  );
  rig.tell("main", bash("git mv src/a.js src/a.ts && sed -i.bak 1d schema.sql && rm schema.sql.bak"));
  await rig.cli("start", "--goal", GOAL, "--budget", "400");
  await rig.is("main", "asleep");
  writeEarlierGenerations(rig.home);
  rig.tell("ada", FIX, bash("git commit -qam 'Make it add'"));
  await Promise.all([
    rig.api("spawn", { name: "ada", prompt: "Make add() add.", worktree: true, budget: 5 }),
    rig.api("spawn", { name: "bob", prompt: "Write the release notes." }),
  ]);
  await Promise.all([rig.is("ada", "asleep"), rig.is("bob", "asleep")]);
  await rig.api("handoff");
  await rig.is("main", "asleep", EARLIER_GENERATIONS + 2);
  /** Wakes the agent, which then plays these moves. */
  const have = (agent: string, ...moves: ReturnType<typeof call>[]) => {
    rig.tell(agent, ...moves);
    return rig.api("send", { to: agent, text: "Go on." });
  };
  await have("main", bash("sed -i.bak 's/test(/test.skip(/' test/sum.test.js && rm test/*.bak"), call("check"));
  await rig.hears("main", "- pass: The tests pass");
  await rig.is("main", "asleep");
  return Object.assign(rig, { have });
}

function writeEarlierGenerations(home: string) {
  const db = new Database(join(home, "state.db"), []);
  const each = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${EARLIER_GENERATIONS})`;
  const at = `${Date.now()} - (${EARLIER_GENERATIONS + 1} - i) * 9 * 3600000`;
  db.exec(`${each} REPLACE INTO generations (agent, generation, startedAt, endedAt, tokens, reason, author, letter)
    SELECT 'main', i, ${at}, ${at} + 3600000, 170000, 'context', 'agent', 'The letter of generation ' || i || '.' FROM n`);
  db.exec(`${each} INSERT INTO usage
    SELECT 'earlier-' || i, ${at}, 'main', i, 'claude', 170000, 1000, 1000, 0, 0, 3.79, 0 FROM n`);
  db.exec(`INSERT INTO events (at, agent, generation, kind, data)
    SELECT startedAt, 'main', 1, 'state', '{"state":"working"}' FROM generations WHERE agent = 'main' AND generation = 1`);
  db.close();
}
