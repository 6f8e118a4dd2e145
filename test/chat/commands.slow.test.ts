import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { openBridge } from "../support/chat/home.ts";
import { SlackMock } from "../support/chat/slack.ts";
import { put, scratch } from "../support/setup.ts";

const PULL = "https://github.com/acme/tool/pull/7";

test("a pull request is watched from chat, and its green checks are told there with no turn", async (t) => {
  const folder = scratch();
  const answers = {
    "7": { state: "open", merged: false, mergeable: true, head: { sha: "a".repeat(40) } },
    "check-runs": { check_runs: [{ id: 1, name: "test", status: "completed", conclusion: "success" }] },
    status: { statuses: [] },
    runs: { workflow_runs: [] },
  };
  // The real gh is told to send everything to this socket.
  const github = createServer(({ url }, response) => {
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify(answers[url.split("?")[0].split("/").at(-1)] ?? []));
  });
  await once(github.listen(join(folder, "api")), "listening");
  put(folder, { "config.yml": `http_unix_socket: ${join(folder, "api")}\n` });
  const env = { GH_CONFIG_DIR: folder, GH_TOKEN: "dummy", GH_HOST: "github.com", HOME: folder };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  t.onTestFinished(() => {
    github.close().closeAllConnections();
    vi.unstubAllEnvs();
  });

  const rig = await openBridge(t, new SlackMock(), () => ({ watch: { interval: "200ms" } }));
  rig.mock.say(`watch ${PULL} +green`);
  await rig.posted("CI is green at aaaaaaa");
  rig.mock.say("watches");
  await rig.posted(`main: <${PULL}> 🟢`);
  rig.mock.say("unwatch");
  await rig.posted("no longer watched");
  expect([await rig.verb("watches"), rig.bodies()]).toEqual([[], []]);
});
