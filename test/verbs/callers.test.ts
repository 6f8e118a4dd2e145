import { mkdirSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openHousehold } from "../support/household.ts";

test("an agent cannot cancel another's job or act in its name, nor see into another circle", async () => {
  const home = openHousehold({ nova: {}, hermit: { circle: "apart" } });
  home.daemon = {} as any;
  home.db.run("INSERT INTO jobs (agent, command, cwd, startedAt) VALUES ('main', 'make', '/', 1)");
  await home.as("main", "remind", { when: "in 2h", text: "Look." });
  await home.as("main", "ask_owner", { question: "Which?" });
  home.events.add({ agent: "main", generation: 1 }, "said", { text: "Mine." });
  const [{ id }] = home.events.latest("main", "said", 1);

  await expect(home.as("nova", "cancel_job", { id: 1 })).rejects.toThrow("not yours");
  await expect(home.as("nova", "cancel_reminder", { id: 1 })).rejects.toThrow("not yours");
  await expect(home.as("nova", "remind", { when: "in 1h", text: "x", agent: "main" })).rejects.toThrow("for main");
  await expect(home.as("hermit", "event", { id })).rejects.toThrow("no event");
  expect((await home.as("nova", "event", { id })).data.text).toBe("Mine.");
  for (const verb of ["jobs", "reminders", "questions"]) {
    expect([verb, (await home.as("nova", verb)).length, await home.as("hermit", verb)]).toEqual([verb, 1, []]);
  }
  await home.as("main", "cancel_job", { id: 1 });
  expect(home.jobs.running()).toEqual([]);
});

test("search and read stay inside the caller's circle", async () => {
  const home = openHousehold({ nova: {}, hermit: { circle: "apart" } });
  home.events.add({ agent: "hermit", generation: 1 }, "said", { text: "A long and wordy remark of mine on the keel." });
  for (let count = 0; count < 30; count++) {
    home.events.add({ agent: "main", generation: 1 }, "said", { text: `Keel ${count}.` });
  }
  mkdirSync(`${home.home.letters}/main`, { recursive: true });
  writeFileSync(`${home.home.letters}/main/1.md`, "The keel is oak.");
  const [{ id }] = home.events.latest("main", "said", 1);

  const writers = async (name) => (await home.as(name, "search", { query: "keel" })).hits.map(({ agent }) => agent);
  expect(await writers("hermit")).toEqual(["hermit"]);
  expect(new Set(await writers("nova"))).toEqual(new Set(["main"]));
  for (const ref of [id, "letters/main/1.md", "./letters/../letters/main/1.md"]) {
    await expect(home.as("hermit", "read", { ref })).rejects.toThrow("no such note or event");
    expect((await home.as("nova", "read", { ref })).text).toMatch(/keel/i);
  }
});
