import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Hammerspoon, toLua } from "../../../harness/tools/desktop/hammerspoon.ts";
import { Screen } from "../../../harness/tools/desktop/screen.ts";
import { parseKeys } from "../../../harness/tools/keys.ts";
import { ROOT } from "../../support/rig.ts";
import { scratch } from "../../support/setup.ts";

/** Our Lua on a real interpreter, with stand-ins for Hammerspoon and the programs of macOS. */
function onMac(more = {}) {
  const programs = {
    hs: `#!/bin/sh\nexec lua5.4 '${ROOT}/test/support/hands/hammerspoon.lua' "$@"`,
    open: '#!/bin/sh\nprintf "%s|" "$@" >opened',
    osascript: '#!/bin/sh\necho "$1 $(cat)"',
  };
  const [bin, folder] = [scratch(programs), scratch()];
  for (const name of Object.keys(programs)) chmodSync(join(bin, name), 0o755);
  vi.stubEnv("PATH", `${bin}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const driver = new Hammerspoon({ root: ROOT, folder, env: { PATH: process.env.PATH, ...more } });
  const callsOf = async (work: Promise<unknown>) => {
    await work;
    const lines = readFileSync(join(folder, "calls"), "utf8").trim().split("\n");
    rmSync(join(folder, "calls"));
    return lines.map((line) => JSON.parse(line));
  };
  return { driver, folder, callsOf };
}

test("the pointer and the keys become Hammerspoon's events", async () => {
  const { driver, callsOf, folder } = onMac();
  const [at, to] = [
    { x: 5, y: 6 },
    { x: 7, y: 8 },
  ];
  const moved = ["mouseMoved", at, []];
  expect(await callsOf(driver.click(at, { button: "right", count: 2, modifiers: ["super"] }))).toEqual([
    moved,
    ...[1, 2].flatMap((nth) =>
      ["Down", "Up"].map((way) => [`rightMouse${way}`, at, ["cmd"], { mouseEventClickState: nth }]),
    ),
  ]);
  expect(await callsOf(driver.drag([at, to]))).toEqual([
    moved,
    ["leftMouseDown", at, []],
    ["leftMouseDragged", to, []],
    ["leftMouseUp", to, []],
  ]);
  expect(await callsOf(driver.scroll(at, { x: 0, y: 2 }))).toEqual([moved, ["scroll", [0, -6], [], "line"]]);
  expect(await callsOf(driver.type('"]] os.exit() 日本🎉\n'))).toEqual([
    ["keyStrokes", '"]] os.exit() 日本🎉'],
    ["keyStroke", [], "return"],
  ]);
  expect(await callsOf(driver.press(parseKeys("cmd+S ! backspace")))).toEqual([
    ["keyStroke", ["cmd"], "s"],
    ["keyStroke", ["shift"], "1"],
    ["keyStroke", [], "delete"],
  ]);
  expect(readdirSync(folder)).toEqual([]);
});

test("pictures, windows, the tree, apps and AppleScript work through the same interface", async () => {
  const { driver, callsOf, folder } = onMac();
  const screen = await Screen.of(driver);
  const picture = screen.picture("png");
  expect(await callsOf(picture)).toEqual([
    ["snapshot", { x: 0, y: 0, w: 1728, h: 1117 }],
    ["setSize", { w: 1333, h: 862 }],
  ]);
  expect(atob((await picture).data)).toBe("PNG true");
  expect((await screen.tree()).text.split("\n").slice(1, -1)).toEqual([
    'window "Notiz ü" @46,31 active',
    " text field @46,31",
    ' text area = "Dear Ada" @46,31 focused',
    ' button "Save" @46,31',
  ]);
  expect(await screen.locate({ role: "AXButton", title: "save" }, undefined)).toEqual({ x: 60, y: 40 });
  expect(await callsOf(screen.focus("notes"))).toEqual([["focus"]]);
  expect(await screen.launch("Notes", ["a b"], folder)).toBe("Launched.");
  expect(readFileSync(join(folder, "opened"), "utf8")).toBe("-a|Notes|--args|a b|");
  expect(await driver.appleScript("beep")).toBe("- beep\n");
  await expect(driver.focus("8")).rejects.toThrow("That window has closed");
  await expect(onMac({ FORBIDDEN: "1" }).driver.size()).rejects.toThrow("Privacy & Security, Accessibility");
});

test("any text reaches Lua as it is", () => {
  const texts = [...fc.sample(fc.string({ unit: "binary" }), 200), ...fc.sample(fc.string(), 200), "\\", "\n1", '"'];
  const input = `io.write(table.concat(${toLua(texts)}, "|"))`;
  expect(execFileSync("lua5.4", ["-"], { input, encoding: "utf8" })).toBe(texts.join("|"));
});
