import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { systemPrograms } from "../../harness/cli/checks.ts";
import { serviceEnvironment } from "../../harness/cli/service-environment.ts";
import { settleLogin } from "../../harness/cli/service-login.ts";
import { scratch, standIn } from "../support/setup.ts";

test("a service gets the relay's variables, and a login's own only while no better one is offered", () => {
  const relay = { PATH: "/venv/bin:/bin", GITHUB_TOKEN: "old", SSL_CERT_FILE: "/ca.pem", TMPDIR: "/gone", UID: "1" };
  const socket = "/tmp/ssh-XXXXabcd/agent.77";
  const { lines, leftOut, warning } = serviceEnvironment(relay, {
    PATH: "/bin:/sbin",
    GITHUB_TOKEN: "new",
    SSH_AUTH_SOCK: socket,
  });
  const show = 'echo "$PATH $GITHUB_TOKEN $SSL_CERT_FILE [$TMPDIR] $SSH_AUTH_SOCK"';
  const run = (script: string[], env = {}) =>
    execFileSync("/bin/sh", ["-c", [...script, show].join("\n")], { env })
      .toString()
      .trim();
  expect(run(lines)).toBe(`/venv/bin:/bin:/sbin new /ca.pem [] ${socket}`);
  expect(run(lines, { SSH_AUTH_SOCK: "/managers" })).toMatch(/ \/managers$/);
  expect([leftOut, warning]).toEqual([["UID"], expect.stringContaining("ends with this login")]);
  const fixed = scratch();
  expect(run(serviceEnvironment({ SSH_AUTH_SOCK: fixed }, {}).lines, { SSH_AUTH_SOCK: "/managers" })).toContain(fixed);
});

test("a Mac that is reached only by ssh is named as the cause", async () => {
  standIn({ launchctl: 'echo "Could not print domain: 125: Domain does not support specified action" >&2; exit 125' });
  expect(await settleLogin("darwin")).toMatchObject({
    level: "fail",
    text: expect.stringContaining("ssh does not count"),
  });
});

test.each([
  ["2.30.2", "3.1c", "fail"],
  ["2.9.5", "2.9a", "fail"],
  ["2.31.0", "3.2", "ok"],
  ["2.39.5 (Apple Git-154)", "next-3.10", "ok"],
])("git %s and tmux %s: %s", async (git, tmux, level) => {
  standIn({ git: `echo "git version ${git}"`, tmux: `echo tmux ${tmux}`, curl: "echo curl 8.0" });
  expect((await systemPrograms()).map((each) => each.level)).toEqual([level, level, "ok"]);
});
