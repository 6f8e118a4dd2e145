import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { worker } from "../../harness/demo/worker.ts";
import { setUp } from "../support/setup.ts";
import { until } from "../support/wait.ts";

const SMALL = { window: "200k", env: { CLAUDE_CODE_DISABLE_1M_CONTEXT: "1" }, limit: 167_000, tokensPerStep: 21_000 };

test.each([
  { window: "1M", hook: "http", handoffs: 10, env: {}, limit: 200_000, tokensPerStep: 25_500 },
  { ...SMALL, hook: "http", handoffs: 3 },
  { ...SMALL, hook: "script", handoffs: 3 },
])(
  "one task goes through $handoffs handoffs on a $window window with the $hook hook",
  async ({ hook, handoffs, env, limit, tokensPerStep }) => {
    const written: number[] = [];
    const parts = 7 * handoffs + 3;
    const script = worker({ parts, tokensPerStep, onPart: (part) => written.push(part) });
    const rig = await setUp({ env, script, prefix: `it's a.b_c "日本" `, config: { relay: { hook } } });
    await rig.start("Write all the parts.");
    const agent = await rig.reach("finished", undefined, 150_000);

    expect(agent).toMatchObject({ generation: handoffs + 1, context: { limit } });
    expect(written).toEqual(Array.from({ length: parts }, (_, index) => index + 1));
    expect(readdirSync(rig.project)).toHaveLength(parts);
    expect(rig.read(join(rig.project, `part-${parts}.txt`))).toBe(`Part ${parts}\n`);
    expect(rig.model.compactions).toBe(0);
    expect(rig.timesHeard("Finish or park side work")).toBe(handoffs);

    for (const { generation, author, letter } of (await rig.json("history")).slice(0, handoffs)) {
      expect(author).toBe("agent");
      const { news, step, tools } = await rig.firstRequestOf(generation + 1);
      expect(step).toBe(0);
      expect(news).toContain(letter.trim());
      expect(news).toContain("Write all the parts.");
      expect(tools).toEqual(
        expect.arrayContaining(["handoff", "sleep", "finish"].map((name) => `mcp__relaygent__${name}`)),
      );
    }
    const turns = rig.model.requests
      .map(({ session }) => session)
      .filter((session, index, all) => session !== all[index - 1]);
    expect(new Set(turns).size).toBe(turns.length);
    expect(rig.read(join(rig.kb, "handoff.md"))).toContain(`Write part ${parts - 2}.`);

    await until(
      async () => rig.panes().length === 2 && (await rig.processes()).length === 3,
      "tmux, the daemon and one session",
    );
    await rig.cli("stop");
    await until(async () => (await rig.processes()).length === 0);
    expect(rig.git(rig.kb, "ls-files", "letters").split("\n")).toHaveLength(handoffs);
    expect(rig.git(rig.kb, "status", "--porcelain")).toBe("");
  },
  180_000,
);
