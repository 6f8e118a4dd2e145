import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { signal } from "../../harness/lib/processes.ts";
import { createFleet } from "../support/fleet.ts";
import { seeded } from "../support/random.ts";
import { bash, call } from "../support/rig.ts";
import { delay, until } from "../support/wait.ts";

/** It fails for a broken part, for conflict markers, and for two parts that claim one port, which each pass alone. */
const CHECK = `sleep 0.3
! grep -rE 'BROKEN|^(<{7}|>{7})' parts log && test -z "$(cat parts/* | grep port | sort | uniq -d)"
`;

/**
 * Agents on real Claude Code land one part after another. Parts conflict, are broken, or clash with one that landed
 * meanwhile, and the daemon is killed at seeded moments. It judges by every commit that the target has ever been at.
 */
export async function landingSoak({
  seed,
  agents,
  rounds,
  kills,
}: Record<"seed" | "agents" | "rounds" | "kills", number>) {
  const random = seeded(seed);
  const names = Array.from({ length: agents }, (_, index) => `a${index}`);
  const parts = names.flatMap((name) => Array.from({ length: rounds }, (_, round) => `${name}-${round}`));
  const flaws = new Map(parts.map((part) => [part, ["conflict", "broken", "clash", "none"][Math.floor(random() * 4)]]));
  const [current, returns, steps] = [new Map<string, string>(), new Set<string>(), new Map<string, number>()];
  const build = (part: string) => {
    const flaw = flaws.get(part);
    const text = { broken: "BROKEN", clash: `port ${part.split("-")[1]}` }[flaw] ?? `port ${part}`;
    return `test -e parts/${part} || { echo ${text} > parts/${part}; ${flaw === "conflict" ? `echo ${part} >> log;` : ""} }`;
  };
  const mend = (part: string) => `echo port ${part} > parts/${part}; perl -ni -e 'print unless /^[<=>]{7}/' log`;
  // A kill may lose any reply, so each step is safe to repeat, and the agent goes on until its `finish` is taken.
  const mind = (agent: string, { news }) => {
    const asked = [...news.matchAll(/Build (a\d+-\d+)\./g)].at(-1)?.[1];
    const isReturned = news.includes("has not landed on");
    if (asked && !(asked < (current.get(agent) ?? ""))) current.set(agent, asked);
    const part = current.get(agent);
    if (!part) return undefined;
    if (isReturned) returns.add(part);
    if (asked || isReturned) steps.set(agent, 0);
    if (/End your turn/.test(news) && steps.get(agent) > 1) return { text: "Done." };
    steps.set(agent, steps.get(agent) + 1);
    if (steps.get(agent) % 2 === 0) return call("finish", { summary: `Built ${part}.` });
    return bash(`${build(part)}; ${returns.has(part) ? mend(part) : "true"}; git add -A; git commit -m ${part}`);
  };
  const config = { budget: { daily: "off" }, spawn: { max_agents: agents }, guards: { idle_generations: 0 } };
  const rig = await createFleet({ mind, config });
  try {
    for (const [path, text] of Object.entries({ "check.sh": CHECK, log: "start\n", "parts/start": "" })) {
      rig.write(join(rig.project, path), text);
    }
    rig.repository();
    const git = (...args: string[]) => rig.git(rig.project, ...args);
    await rig.cli("start", "--goal", "Build it.", "--done-when", "sh check.sh");
    const edit = rig.write(join(rig.project, "README"), "The owner's uncommitted edit.\n");
    for (const name of names) await rig.api("spawn", { name, land: true, prompt: "Build what you are told to." });

    const landed = () => git("ls-tree", "--name-only", "trunk:parts").split("\n");
    const problems: string[] = [];
    let [killed, isOver, asked] = [0, false, 0];
    const chaos = (async () => {
      for (; killed < kills; killed++) {
        await until(() => isOver || landed().length > (killed * parts.length) / kills, "progress", 900_000);
        if (isOver) return;
        await until(() => rig.agent());
        await delay(random() * 2500);
        signal(rig.daemon().pid, "SIGKILL");
        await delay(500);
      }
    })();
    await Promise.all(
      parts
        .reduce((all, part) => {
          const to = part.split("-")[0];
          const next = async () => {
            await until(() => rig.api("send", { to, text: `Build ${part}.`, key: part }).catch(() => undefined));
            // After three tries the owner is asked, and has it tried again.
            const isThere = async () => {
              await delay(1000);
              const alerts = await rig.alerts().catch(() => []);
              if (alerts.some((text) => text.includes(`\`relaygent land ${to}\` tries again`))) {
                asked++;
                await rig.api("land", { agent: to }).catch(() => undefined);
              }
              return landed().includes(part);
            };
            await until(isThere, `${part} to land`, 600_000);
          };
          return all.set(to, (all.get(to) ?? Promise.resolve()).then(next));
        }, new Map<string, Promise<void>>())
        .values(),
    ).catch(async (error) =>
      problems.push(`${error.message}\n${(await rig.alerts()).join("\n")}\n${await rig.cli("list")}`),
    );
    isOver = true;
    await chaos;

    const tips = git("reflog", "--format=%H", "trunk").split("\n").reverse();
    const copy = join(rig.root, "copy");
    git("worktree", "add", "--detach", copy);
    for (const [index, tip] of tips.entries()) {
      rig.git(copy, "checkout", tip);
      if (spawnSync("sh", ["check.sh"], { cwd: copy }).status) problems.push(`The target was red at ${tip}`);
      if (index && git("rev-list", `${tip}..${tips[index - 1]}`)) problems.push(`${tip} was no fast-forward`);
    }
    const log = git("show", "trunk:log").split("\n");
    for (const part of parts) {
      if (!landed().includes(part) || (flaws.get(part) === "conflict" && !log.includes(part))) {
        problems.push(`${part} was lost`);
      }
    }
    if (git("status", "-s") !== "M README" || !rig.read(edit).includes("uncommitted")) {
      problems.push("The owner's folder is not as it was");
    }
    return {
      landings: tips.length - 1,
      sentBack: returns.size,
      ownerAsked: asked,
      kills: killed,
      problems: [...problems, ...rig.errors()],
    };
  } finally {
    await rig.dispose();
  }
}
