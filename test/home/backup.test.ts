import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { loadConfig } from "../../harness/config/load.ts";
import { backUp, restore } from "../../harness/home/backup.ts";
import { homeAt } from "../../harness/home/layout.ts";
import { openHome, scratch } from "../support/setup.ts";

const CONFIG = `
memory: { remote: "https://me:in-the-address@127.0.0.1:9/notes.git" }
mail: { password: 31415926 }
irc: { tls_key: key.pem }
spawn: { env: { DEPLOY_KEY: in-a-variable, MAX_THINKING_TOKENS: "8000" } }
`;

test("a backup without secrets holds no credential however it is written, and loses nothing else", async () => {
  const { home, verb } = openHome({ "config.yaml": CONFIG, "outbox/1.eml": "A mail that waits for approval." });
  await verb("pin", { text: "Use me:in-the-address, 31415926 and in-a-variable, on port 8000." });
  const [file, copy] = [join(scratch(), "backup.tar.gz"), homeAt(scratch())];
  await backUp(home, file, false);
  await restore(file, copy, scratch(), false);

  const holders = async (pattern: string) =>
    (await execa("grep", ["-rlE", pattern, copy.root], { reject: false })).stdout;
  expect(await holders("in-the-address|31415926|in-a-variable")).toBe("");
  expect(await holders("on port 8000")).toBe(copy.database);
  expect(readFileSync(join(copy.outbox, "1.eml"), "utf8")).toContain("waits for approval");
  expect(loadConfig(copy.config)).toMatchObject({
    memory: { remote: "https://127.0.0.1:9/notes.git" },
    irc: { tls_key: "key.pem" },
    spawn: { env: { MAX_THINKING_TOKENS: "8000" } },
  });
});

test("a password in a remote's address is masked like any other", () => {
  expect(openHome({ "config.yaml": CONFIG }).secrets.mask("at me:in-the-address@host")).toBe(
    "at [secret:memory.remote]@host",
  );
});
