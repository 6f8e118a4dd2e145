import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { findPullRequest, GitHub } from "../../harness/github/gh.ts";
import { openHome, scratch } from "../support/setup.ts";
import { until } from "../support/wait.ts";

/** Puts a script in the place of gh, and returns its folder. */
function brokenGh(script: string) {
  const folder = scratch({ gh: `#!/bin/sh\n${script}\n` });
  chmodSync(join(folder, "gh"), 0o755);
  vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
  onTestFinished(() => void vi.useRealTimers().unstubAllEnvs());
  return folder;
}

test("gh is not waited for without end when a child of its holds the pipes", async () => {
  const github = new GitHub("github.com", brokenGh("sleep 2 &"));
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  const reading = github.get("repos/acme/tool");
  vi.advanceTimersByTime(60_000);
  await expect(reading).rejects.toThrow(/no answer within 60 s/);
});

test("an answer without its list is not taken for an empty one", async () => {
  const github = new GitHub("github.com", brokenGh("printf 'HTTP/2.0 200 OK\\n\\n{}'"));
  await expect(github.all("repos/acme/tool/commits/a/check-runs", "check_runs")).rejects.toThrow(/holds no list/);
});

test("a failing git is not taken for a project without remotes", async () => {
  const broken = scratch({ ".git": "not a repository's address" });
  await expect(findPullRequest("https://git.invalid/acme/tool/pull/7", broken)).rejects.toThrow(/gitfile/);
});

test("watching goes on after a check that could not store its outcome", async () => {
  brokenGh("printf 'HTTP/2.0 429 Too Many\\nRetry-After: 0\\n\\n{}'");
  const home = openHome({ "config.yaml": "watch: { interval: 200ms }" });
  home.db.run("INSERT INTO watches VALUES (1, 'main', 'https://github.com/acme/tool/pull/7', 0, 0)");
  const remember = vi.spyOn(home.db, "remember").mockImplementationOnce(() => {
    throw new Error("database or disk is full");
  });
  home.watches.schedule();
  await until(() => remember.mock.calls.length > 1);
  expect(home.db.recall("github-limit", "github.com")).toBeGreaterThan(0);
  home.watches.remove("main", undefined);
});
