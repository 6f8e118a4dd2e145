import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { parsePullRequest } from "../../harness/github/gh.ts";
import { Watches } from "../../harness/github/watches.ts";
import { openHousehold } from "../support/household.ts";
import { put, scratch } from "../support/setup.ts";
import { until } from "../support/wait.ts";

const URL_ = "https://github.com/acme/tool/pull/7";

/** GitHub's REST API, for the real gh, which is told to send everything to this socket. */
async function github() {
  const folder = scratch();
  const pull = { state: "open", merged: false, mergeable: true, head: { sha: "a".repeat(40) } };
  const mock = {
    pull,
    reviews: [],
    lines: [],
    comments: [],
    runs: [],
    statuses: [],
    workflows: [],
    /** A fine-grained token cannot be given the permission to read check runs. */
    isFineGrained: false,
    limitedUntil: 0,
    early: 0,
    unchanged: 0,
    polls: 0,
  };
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://mock");
    const send = (status: number, body?: object, headers = {}) =>
      void response
        .writeHead(status, { "content-type": "application/json", ...headers })
        .end(body && JSON.stringify(body));
    if (request.headers.authorization !== "token dummy") return send(401, { message: "Bad credentials" });
    if (Date.now() < mock.limitedUntil) {
      mock.early++;
      return send(
        403,
        { message: "API rate limit exceeded" },
        { "x-ratelimit-remaining": "0", "x-ratelimit-reset": mock.limitedUntil / 1000 },
      );
    }
    if (mock.isFineGrained && pathname.endsWith("/check-runs")) {
      return send(403, { message: "Resource not accessible by personal access token" });
    }
    const size = Math.min(100, Number(searchParams.get("per_page") ?? 30));
    const page = (items) => items.slice((Number(searchParams.get("page") ?? 1) - 1) * size).slice(0, size);
    const node = { number: 7, url: URL_, state: "OPEN", headRefName: "topic" };
    const body = {
      "/graphql": { data: { repository: { pullRequests: { nodes: [node] } } } },
      "/pulls/7": pull,
      "/actions/runs": { workflow_runs: searchParams.get("head_sha") === pull.head.sha ? page(mock.workflows) : [] },
      "/pulls/7/reviews": page(mock.reviews),
      "/pulls/7/comments": page(mock.lines),
      "/issues/7/comments": page(mock.comments),
      [`/commits/${pull.head.sha}/check-runs`]: { check_runs: page(mock.runs) },
      [`/commits/${pull.head.sha}/status`]: { statuses: page(mock.statuses) },
    }[pathname.replace("/repos/acme/tool", "")];
    if (!body) return send(404, { message: "Not Found" });
    if (body === pull) mock.polls++;
    const etag = `"${createHash("sha1").update(JSON.stringify(body)).digest("hex")}"`;
    if (request.headers["if-none-match"] !== etag) return send(200, body, { etag });
    mock.unchanged++;
    send(304);
  });
  await once(server.listen(join(folder, "api")), "listening");
  put(folder, { "config.yml": `http_unix_socket: ${join(folder, "api")}\n` });
  for (const [name, value] of Object.entries({
    GH_CONFIG_DIR: folder,
    GH_TOKEN: "dummy",
    HOME: folder,
    GH_HOST: "github.com",
  })) {
    vi.stubEnv(name, value);
  }
  const home = openHousehold({}, { watch: { interval: "200ms" } });
  onTestFinished(() => {
    home.db.run("DELETE FROM watches");
    server.close().closeAllConnections();
    vi.unstubAllEnvs();
  });
  const polled = (count = mock.polls + 2) => until(() => mock.polls >= count);
  return Object.assign(home, { mock, polled });
}

const remark = (id: number, body: string, more = {}) => ({
  id,
  body,
  user: { login: "reviewer" },
  html_url: `${URL_}#${id}`,
  ...more,
});

test("news of a pull request comes once each, across pages, limits and restarts, until the merge", async () => {
  const home = await github();
  const { mock } = home;
  mock.comments.push(...Array.from({ length: 100 }, (_, id) => remark(id, "Old talk")));
  mock.runs.push({ id: 1, name: "lint", conclusion: "failure" });
  for (const args of [
    ["init", "-b", "topic"],
    ["remote", "add", "origin", "https://github.com/acme/tool.git"],
  ]) {
    execFileSync("git", args, { cwd: home.cwd, stdio: "pipe" });
  }
  await expect(home.verb("watch_pr", { url: "https://github.com/acme/tool/pull/8" })).rejects.toThrow(/Not Found/);
  await expect(home.as("main", "watch_pr", { url: "https://other.invalid/acme/tool/pull/7" })).rejects.toThrow(
    /not a host of this project/,
  );
  expect(await home.verb("watch_pr", { green: true })).toMatchObject({ url: URL_ });
  expect(home.take("main")).toMatchObject([
    { sender: "github", source: URL_, body: expect.stringMatching(/^The check lint ended in failure/) },
  ]);

  mock.comments.push(remark(100, "On page two"));
  mock.reviews.push(remark(1, "Draft", { state: "PENDING" }), remark(2, "", { state: "CHANGES_REQUESTED" }));
  mock.lines.push(remark(1, "Off by one", { path: "a.ts", line: 3 }));
  await home.polled();
  mock.limitedUntil = Math.ceil(Date.now() / 1000) * 1000 + 2000;
  await until(() => mock.early);
  await home.polled();
  expect([mock.early, mock.unchanged > 0]).toEqual([1, true]);
  const heard = home.bodies("main").join("\n");
  expect(
    [/page two/g, /changes requested/g, /a\.ts:3/g, /Old talk|Draft|lint/g].map(
      (each) => heard.match(each)?.length ?? 0,
    ),
  ).toEqual([1, 1, 1, 0]);

  mock.runs = [{ id: 2, name: "lint", conclusion: "success" }];
  await until(() => home.notices.length);
  // A second reader knows only what is stored, as the next daemon would.
  new Watches(home).schedule();
  await home.polled(mock.polls + 4);
  mock.pull.head.sha = "b".repeat(40);
  await until(() => home.notices.length === 2);
  expect([home.notices.map((text) => /green at (\w+)/.exec(text)[1]), home.bodies("main")]).toEqual([
    ["aaaaaaa", "bbbbbbb"],
    [],
  ]);
  Object.assign(mock.pull, { state: "closed", merged: true });
  await until(async () => !(await home.verb("watches")).length);
  expect(home.bodies("main")).toEqual(["The pull request is merged, and no longer watched."]);
});

test("green waits for every workflow, and whatever keeps it away is said", async () => {
  const home = await github();
  const { mock } = home;
  const workflow = (id: number, workflow_id: number, conclusion: string) => ({
    id,
    workflow_id,
    conclusion,
    name: `flow${workflow_id}`,
    status: "completed",
    run_attempt: 1,
    check_suite_id: id,
  });
  const heard = async () => (await home.polled(), home.bodies("main").join("\n"));
  mock.workflows = [workflow(1, 1, "startup_failure"), workflow(2, 2, "action_required"), workflow(3, 3, "cancelled")];
  mock.runs = [
    { id: 1, name: "lint", conclusion: "success" },
    { id: 2, name: "unit", conclusion: "cancelled", check_suite: { id: 3 } },
    { id: 3, name: "scan", conclusion: "stale" },
  ];
  await home.verb("watch_pr", { url: URL_, green: true });
  expect(home.bodies("main")[0].match(/(flow\d|unit|scan) \w+ \w+ \w+/g)).toEqual([
    "flow1 ended in startup_failure",
    "flow2 waits for approval",
    "unit ended in cancelled",
    "scan ended in stale",
  ]);
  mock.runs.pop();
  // The cancelled run stays listed beside the one that took its place.
  mock.workflows.push(workflow(4, 3, "success"));
  expect([await heard(), home.notices]).toEqual(["", []]);
  Object.assign(mock.pull, { mergeable: false });
  await home.polled();
  mock.workflows.push(workflow(5, 1, "success"), workflow(6, 2, "success"));
  expect([await heard(), home.notices]).toEqual([expect.stringContaining("conflicts with its base"), []]);
  Object.assign(mock.pull, { mergeable: true });
  await until(() => home.notices.length);

  mock.isFineGrained = true;
  await home.polled();
  mock.pull.head.sha = "b".repeat(40);
  const updated_at = new Date().toISOString();
  const call = { id: "1", tool: "Bash", label: "", text: 'command: gh pr comment 7 --body "Fixed in \\`b\\`."' };
  home.events.add({ agent: "main", generation: 1 }, "call", call);
  mock.comments.push(remark(1, "Reviewing…", { updated_at }), remark(2, "Fixed in `b`.", { updated_at }));
  expect(await heard()).toMatch(/^(?!.*Fixed).*may not read check runs.*Reviewing/s);
  expect(home.notices.at(-1)).toMatch(/^(?!.*CI is green).*passed at bbbbbbb.*may not read check runs/);
  mock.comments[0] = remark(1, `<!-- ${"state ".repeat(1000)} -->Found a leak.`, {
    user: { login: "reviewer", type: "Bot" },
  });
  expect(await heard()).toMatch(/^Comment by reviewer \(edited\), \S+\nFound a leak.$/);
});

test("an address is read however it was copied, and never leaves its repository", () => {
  for (const text of [`${URL_}/files?w=1`, ` <${URL_}#issuecomment-1> `, "GitHub.com/Acme/Tool/pull/7"]) {
    expect(parsePullRequest(text).url).toBe(URL_);
  }
  const piece = fc.oneof(fc.string(), fc.constantFrom("..", ".", "acme", "a?b", "-x"));
  fc.assert(
    fc.property(piece, piece, piece, (owner, name, rest) => {
      try {
        expect(
          new URL(
            parsePullRequest(`https://github.com/${owner}/${name}/pull/7${rest}`).repository,
            "https://api.invalid",
          ).pathname,
        ).toMatch(/^\/repos\/[\w.-]+\/[\w.-]+$/);
      } catch (error) {
        expect(error.kind).toBe("misuse");
      }
    }),
  );
});
