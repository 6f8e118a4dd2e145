import { join } from "node:path";
import { addMember, type Member } from "../../harness/fleet/members.ts";
import { Database } from "../../harness/store/database.ts";
import type { Rig } from "../support/rig.ts";
import { compare, inTurns, timeCommand, timed, withRigs } from "./kit.ts";
import { age } from "./verbs.ts";

const DAY_MS = 86_400_000;
/** Each worked for a day of the last week, in a worktree. Every other one has ended, and its commits have landed. */
const FLEET = { agents: 20, steps: 1000, states: 100, generations: 5, commits: 5 };

function commit(rig: Rig, cwd: string, file: string) {
  rig.write(join(cwd, file), file);
  rig.git(cwd, "add", file);
  rig.git(cwd, "commit", "-m", `Add ${file}`);
}

function addFleet(rig: Rig) {
  const db = new Database(join(rig.home, "state.db"), []);
  const fill = (agent: string, from: number, span: number, count: number, insert: string) =>
    db.exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count}),
      rows AS (SELECT i, '${agent}' AS agent, ${from} + i * ${Math.floor(span / count)} AS at FROM n) ${insert}`);
  const event = "INSERT INTO events (at, agent, generation, kind, data) SELECT at, agent, 1,";
  const states = `${event} 'state', json_object('state', iif(i % 2, 'working', 'asleep'), 'reason', null) FROM rows`;
  fill("main", Date.now() - 365 * DAY_MS, 364.9 * DAY_MS, 365 * FLEET.states, states);
  for (let index = 0; index < FLEET.agents; index++) {
    const name = `agent-${index}`;
    const [branch, worktree] = [`relaygent/${name}`, join(rig.home, "worktrees", name)];
    const spawnedAt = Date.now() - Math.round((6.5 - index / 4) * DAY_MS);
    const endedAt = index % 2 ? null : Date.now() + 60_000;
    const place = { cwd: worktree, worktree, branch, circle: "default", engine: "claude-code", args: [], env: {} };
    const plan = { name, task: `Port part ${index}.`, spawnedAt, endedAt, firstGeneration: 1, ready: true, ...place };
    const { id } = addMember(db, plan as Member, undefined);
    db.run("UPDATE members SET endedAt = ? WHERE id = ?", endedAt, id);
    const sql = "INSERT INTO worktrees (path, member, repository, branch, base) VALUES (?, ?, ?, ?, 'HEAD')";
    db.run(sql, worktree, id, join(rig.project, ".git"), branch);
    db.run("INSERT INTO agents SELECT ?1, json_set(state, '$.name', ?1) FROM agents WHERE name = 'main'", name);
    const each = (count: number, insert: string) => fill(name, spawnedAt, DAY_MS, count, insert);
    const text = "iif(i % 400 = 1, 'command: git commit -m Part', 'command: make')";
    each(
      2 * FLEET.steps,
      `${event} iif(i % 2, 'call', 'result'), json_object('id', (i + 1) / 2, 'label', 'Bash', 'text', ${text}) FROM rows`,
    );
    each(FLEET.states, states);
    each(
      FLEET.steps,
      "INSERT INTO usage SELECT agent || ' ' || i, at, agent, 1, 'opus', 1, 10, 300, 90000, 700, 0.05, 0 FROM rows",
    );
    each(
      FLEET.generations,
      `INSERT INTO generations (agent, generation, startedAt, endedAt, author, letter)
        SELECT agent, i, at, at, 'agent', '## State\nPart ' || i || '\n## Decisions\n- Choice ' || i FROM rows`,
    );
    rig.git(rig.project, "worktree", "add", "-b", branch, worktree);
    for (let count = 0; count < FLEET.commits; count++) commit(rig, worktree, `${name}-${count}.txt`);
    if (endedAt) rig.git(rig.project, "merge", branch);
  }
  db.close();
}

export const report = () =>
  withRigs(async (create) => {
    const rigs = [await create(), await create()];
    for (const [index, rig] of rigs.entries()) {
      rig.git(rig.project, "init");
      await rig.asleep();
      // With a commit in the period git has something to print, which spares the baseline a wait of simple-git's.
      commit(rig, rig.project, "README");
      await rig.cli("pause");
      await rig.cli("stop");
      if (index) {
        await age(rig, 1);
        addFleet(rig);
      }
      await rig.cli("search", "parser");
      await rig.cli("start");
    }
    const { agents, commits } = await rigs[1].api("report");
    if (agents.length !== 21 || commits.length < 101) {
      throw new Error(`The report has only ${agents.length} agents and ${commits.length} commits.`);
    }
    const measure = async (name: string, time: (rig: Rig) => Promise<number>, most?: number) => {
      const [fresh, aged] = await inTurns(
        21,
        rigs.map((rig) => () => time(rig)),
      );
      compare(name, aged, fresh, "a new home", most);
    };
    await measure("`report` after a year and 20 agents", (rig) => timeCommand(rig, "report"), 2);
    await measure("The same over HTTP", (rig) => timed(() => rig.api("report")));
    await measure("`report --since all` there", (rig) => timeCommand(rig, "report", "--since", "all"));
  });
