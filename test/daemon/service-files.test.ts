import { expect, test } from "vitest";
import { serviceFor } from "../../harness/daemon/service-files.ts";

const SCRIPT = `/home/a b/100% "$x" <&>/service.sh`;

test("a path stays one word in a systemd unit and a launchd agent", () => {
  expect(serviceFor("/home/a b", SCRIPT, "linux").content).toContain(
    'ExecStart=/bin/sh "/home/a b/100%% \\"$$x\\" <&>/service.sh"\n',
  );
  const { content, enable, file } = serviceFor("/home/a b", SCRIPT, "darwin");
  expect(content).toContain('<string>/home/a b/100% "$x" &#60;&#38;&#62;/service.sh</string>');
  expect(enable).toEqual([["launchctl", "bootstrap", expect.stringMatching(/^gui\/\d+$/), file]]);
});

test("neither manager stops or throttles what the agent runs", () => {
  expect(serviceFor("/home", SCRIPT, "linux").content).toMatch(/^KillMode=process$.*^OOMPolicy=continue$/ms);
  expect(serviceFor("/home", SCRIPT, "darwin").content).toContain("<key>ProcessType</key><string>Interactive</string>");
});

test("two homes of one name get two services", () => {
  expect(serviceFor("/a/home", "", "linux").file).not.toBe(serviceFor("/b/home", "", "linux").file);
});
