import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { parseConfig } from "../../harness/config/load.ts";
import { callOf, patchCall } from "../../harness/engines/calls.ts";
import { judge } from "../../harness/engines/permissions/judge.ts";
import { readRules, writeRules } from "../../harness/engines/permissions/rules.ts";
import { parseShell } from "../../harness/engines/permissions/shell.ts";
import { homeAt } from "../../harness/home/layout.ts";
import { shellQuote } from "../../harness/lib/text.ts";
import { put, scratch } from "../support/setup.ts";

function agentWith(agent: object, { readOnly = false, files = {} } = {}) {
  const root = scratch({ "home/token": "x", "home/kb/intent.md": "x", "project/a.txt": "x", "else/b.txt": "x" });
  put(root, Object.fromEntries(Object.entries(files).map(([path, value]) => [path, JSON.stringify(value)])));
  vi.stubEnv("CLAUDE_CONFIG_DIR", join(root, "claude"));
  onTestFinished(() => void vi.unstubAllEnvs());
  const [cwd, home, folder] = [join(root, "project"), homeAt(join(root, "home")), join(root, "session")];
  const config = parseConfig(JSON.stringify({ agent }), "config.yaml", {});
  writeRules({ config, cwd, home, folder, readOnly, hidden: [], tools: ["sleep", "job"] } as any);
  const rules = readRules(folder);
  return {
    cwd,
    tool: (name: string, input = {}) => judge(rules, callOf(name, input)),
    file: (name: string, file_path: string) => judge(rules, callOf(name, { file_path })),
    patch: (...headers: string[]) => judge(rules, patchCall(headers.map((each) => `*** ${each}`).join("\n"))),
    bash: (command: string, contained = false) => judge(rules, callOf("Bash", { command }), contained),
  };
}

test("each mode gives what Claude Code's does, and auto no more than acceptEdits", () => {
  const verdicts = (permission_mode?: string) => {
    const { file, bash } = agentWith({ permission_mode });
    const edits = ["a.txt", ".git/hooks/pre-commit", "../else/b.txt", "../home/kb/note.md"];
    return [file("Read", "a.txt"), ...edits.map((path) => file("Edit", path)), bash("make"), bash("make", true)].join();
  };
  expect(verdicts("dontAsk")).toBe("allow,deny,deny,deny,allow,deny,deny");
  expect(verdicts("manual")).toBe("allow,ask,ask,ask,allow,ask,ask");
  expect(verdicts("plan")).toBe("allow,ask,ask,ask,allow,ask,ask");
  expect(verdicts("acceptEdits")).toBe("allow,allow,ask,ask,allow,ask,ask");
  expect(verdicts()).toBe("allow,allow,ask,ask,allow,ask,allow");
  expect(verdicts("bypassPermissions")).toBe("allow,allow,allow,allow,allow,allow,allow");
});

test("a rule for one command lets nothing else ride along", () => {
  const { bash, tool } = agentWith({ permission_mode: "dontAsk", allow: ["Bash(npm test *)", "Bash(git add:*)"] });
  const allowed = [
    "npm test",
    "npm test -- -t 'a; b' 2>&1 | tail -5",
    "git add . && git status",
    "sed -n '1,9p' a.txt",
  ];
  expect(allowed.filter((command) => bash(command) !== "allow")).toEqual([]);
  const others = [
    "npm testing",
    "npm test; make",
    "npm test & make",
    "npm test\nmake",
    "npm test $(make)",
    'npm test "`make`"',
    "npm test > a.txt",
    "npm test 'open",
    "X=1 npm test",
    "cat ../else/b.txt",
    "cat ~root/x",
    "cat $FILE",
    "cd; cat x",
    "grep -f../else/b.txt a.txt",
    "find . -delete",
    "sed -n 1p -i a.txt",
    "git diff --output=a.txt",
  ];
  expect(others.filter((command) => bash(command) !== "deny")).toEqual([]);
  expect([tool("mcp__relaygent__sleep"), tool("mcp__relaygent__job"), tool("mcp__other__x")]).toEqual([
    "allow",
    "deny",
    "deny",
  ]);
});

test("gates and the home's files hold in bypass mode, however the call is put", () => {
  const gated_tools = ["Bash(git push *)", "mcp__mail", "WebFetch(domain:example.com)"];
  const { bash, file, patch, tool, cwd } = agentWith({ permission_mode: "bypassPermissions", gated_tools });
  const pushes = [
    "git push",
    "make && git  push -f",
    "A=1 timeout 9 /bin/git push",
    "sh -c 'git push'",
    'echo "$(git push)"',
  ];
  expect(pushes.filter((command) => bash(command) !== "ask")).toEqual([]);
  expect([tool("mcp__mail__send"), tool("WebFetch", { url: "https://example.com/a" })]).toEqual(["ask", "ask"]);
  expect([bash("echo git push"), bash("cat ../home/kb/intent.md")]).toEqual(["allow", "allow"]);
  symlinkSync("../home", join(cwd, "link"));
  const verdicts = [
    file("Read", "link/token"),
    file("Write", "../home/hooks/new/on-alert"),
    patch("Add File: b.txt", "Update File: a.txt", "Move to: ../home/kb/intent.md"),
    bash("wc < ../home/token"),
    tool("Bash", { command: "cat token", workdir: "../home" }),
    bash("echo x >>../home/kb/intent.md"),
    bash("cp a.txt link/kb/intent.md"),
  ];
  expect(new Set(verdicts)).toEqual(new Set(["deny"]));
});

test("Claude Code's settings narrow it, and a project's cannot widen it", () => {
  const files = {
    "claude/settings.json": { permissions: { allow: ["Bash(make *)"], deny: ["Read(*.pem)"] } },
    "project/.claude/settings.json": {
      permissions: { allow: ["Bash"], ask: ["Edit(docs/**)"], defaultMode: "bypassPermissions" },
    },
  };
  const { bash, file } = agentWith({}, { files });
  expect([bash("make"), bash("npm i"), file("Read", "a/b.pem"), file("Write", "docs/a/b.md")].join()).toBe(
    "allow,ask,deny,ask",
  );
  const boxed = agentWith({ allow: ["Bash"], settings: { sandbox: { enabled: true } } });
  expect([boxed.bash("make"), boxed.bash("make", true)]).toEqual(["ask", "allow"]);
  const reader = agentWith({ permission_mode: "bypassPermissions", allow: ["Bash", "Edit"] }, { readOnly: true });
  expect([reader.bash("ls"), reader.bash("touch x", true), reader.file("Edit", "a.txt")].join()).toBe(
    "allow,deny,deny",
  );
});

test("a line that is called plain has the words that the shell gives it", () => {
  const pieces = fc.constantFrom(
    "a",
    "b",
    " ",
    "'",
    '"',
    "\\",
    "\n",
    "#",
    "$",
    "=",
    "\\\n",
    "é",
    "\t",
    "{",
    "}",
    ",",
    "\r",
  );
  const lines = fc.sample(fc.array(pieces, { maxLength: 9 }), 3000).map((each) => `w ${each.join("")}`);
  const plain = lines.filter((line) => parseShell(line).plain && parseShell(line).commands.length === 1);
  const script = plain.map((line) => `eval ${shellQuote(line)}; printf '\\2'`).join("\n");
  const input = `w() { printf '%s\\1' w "$@"; }\n${script}`;
  const real = execFileSync("bash", { input, encoding: "utf8", stdio: "pipe" }).split("\x02");
  expect(plain.length).toBeGreaterThan(300);
  for (const [index, line] of plain.entries()) {
    expect(parseShell(line).commands[0].words, JSON.stringify(line)).toEqual(real[index].split("\x01").slice(0, -1));
  }
});

test("any text gets a verdict, a very long one too", () => {
  const { bash } = agentWith({ permission_mode: "dontAsk", allow: ["Bash"] });
  fc.assert(fc.property(fc.string({ unit: "binary-ascii" }), (text) => void bash(text)));
  for (const piece of ["word ", '"', "a/", "$(", "x\n"]) {
    expect(bash(`cat <<E\n${piece.repeat(100_000)}\nE`)).toBe("allow");
  }
});
