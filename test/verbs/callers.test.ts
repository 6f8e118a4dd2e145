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
