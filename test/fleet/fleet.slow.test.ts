import { expect, test, vi } from "vitest";
import { memberOf, saveMember } from "../../harness/fleet/members.ts";
import { openHousehold } from "../support/household.ts";
import { until } from "../support/wait.ts";

test("one agent that cannot be ended at the daemon's start leaves no other without its time budget", async () => {
  const home = openHousehold({ ant: {}, bee: { time: "1s" } });
  saveMember(home.db, Object.assign(memberOf(home.runners.get("ant")), { outcome: "ended by the owner" }));
  vi.spyOn(home.tmux, "panes").mockRejectedValueOnce(new Error("tmux does not answer"));
  const report = vi.spyOn(home, "report");
  await home.fleet.start();
  await until(() => !home.runners.has("bee"));
  expect(report.mock.calls).toEqual([[new Error("tmux does not answer")]]);
});
