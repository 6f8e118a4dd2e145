import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { put, scratch } from "./setup.ts";

/** Git as a person runs it, with no settings but the repository's. */
export const gitIn =
  (cwd: string) =>
  (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@localhost", ...args], {
      cwd,
      env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", GIT_EDITOR: "true" },
      encoding: "utf8",
      stdio: "pipe",
    }).trim();

export function repository(folder = scratch(), files: Record<string, string> = { "a.txt": "one\n" }) {
  put(folder, files);
  const git = gitIn(folder);
  git("init", "--initial-branch=main");
  git("add", ".");
  git("commit", "-m", "Start");
  return Object.assign(git, { folder });
}

export function script(folder: string, path: string, body: string) {
  put(folder, { [path]: `#!/bin/sh\n${body}\n` });
  chmodSync(join(folder, path), 0o755);
  return join(folder, path);
}

/** A scratch user with these files and variables, for the rest of the test. */
export function asUser(files: Record<string, string>, variables: Record<string, string> = {}) {
  const home = scratch(files);
  const unset = { XDG_CONFIG_HOME: undefined, GIT_CONFIG_GLOBAL: undefined };
  for (const [name, value] of Object.entries({ HOME: home, ...unset, ...variables })) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return home;
}
