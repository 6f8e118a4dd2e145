import { chmodSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { openContext } from "../../harness/daemon/context.ts";
import { claimHome, homeAt } from "../../harness/home/layout.ts";
import { createKnowledgeBase } from "../../harness/memory/knowledge-base.ts";
import { callVerb } from "../../harness/verbs/index.ts";
import { createRig, type RigOptions, ROOT } from "./rig.ts";

/** A rig for one test, which also fails if the daemon logged an error. */
export async function setUp(options: RigOptions & { errorsExpected?: boolean } = {}) {
  const rig = await createRig(options);
  onTestFinished(async () => {
    const errors = rig.errors();
    await rig.dispose();
    if (!options.errorsExpected) expect(errors).toEqual([]);
  });
  return rig;
}

export function scratch(files: Record<string, string | Buffer> = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "relaygent-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  put(folder, files);
  return folder;
}

/** Puts shell scripts in the place of programs for one test, and returns their folder. */
export function standIn(scripts: Record<string, string>) {
  const folder = scratch(
    Object.fromEntries(Object.entries(scripts).map(([name, body]) => [name, `#!/bin/sh\n${body}\n`])),
  );
  for (const name of Object.keys(scripts)) chmodSync(join(folder, name), 0o755);
  vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  return folder;
}

export function put(folder: string, files: Record<string, string | Buffer>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/** The parts of a scratch home, on real SQLite and git, with no daemon or session. */
export function openHome(files: Record<string, string | Buffer> = {}) {
  const home = homeAt(scratch({ "kb/intent.md": "Test the parts.\n", ...files }));
  claimHome(home, scratch());
  createKnowledgeBase(home.kb, join(ROOT, "kb-template"));
  const context = openContext(ROOT, home);
  onTestFinished(() => context.indexer.stop());
  const verb = (name: string, input = {}): Promise<any> =>
    callVerb(context, { role: "owner" }, name, input, new AbortController().signal);
  return Object.assign(context, { verb });
}
