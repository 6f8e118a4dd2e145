import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod";
import type { Config } from "../config/schema.ts";
import { forbidden, misuse, RelayError } from "../lib/errors.ts";
import { head } from "../lib/text.ts";
import type { Desktop } from "../tools/desktop/desktop.ts";
import type { Screen } from "../tools/desktop/screen.ts";
import { modifierOf, parseKeys } from "../tools/keys.ts";
import type { ToolResult } from "../tools/result.ts";
import { actorOf, type HandCall, handTool, masked } from "./hand-tool.ts";
import { words } from "./inputs.ts";
import { verb } from "./verb.ts";

const SHOWS = ["screenshot", "tree", "nothing"] as const;

const tool = handTool("desktop");
const action = { ...tool, writes: true } as const;
const pixel = (): z.ZodInt => z.int().min(0).max(100_000);
const point = { x: pixel(), y: pixel() };
const region = z.strictObject({ ...point, width: pixel().min(1), height: pixel().min(1) }).optional();
const element = { role: words(100).optional(), title: words(500).optional() };
const show = z.enum(SHOWS).default("screenshot").describe("What to return. The tree is text, and costs far less");

export const DESKTOP_VERBS = {
  desktop_screenshot: verb({
    ...tool,
    summary: "See the desktop. Other desktop tools take this picture's coordinates.",
    input: {
      region: region.describe("A part, in full detail"),
      wait: z.number().min(0).max(30).default(0).describe("Seconds to wait first"),
    },
    async run(call: HandCall, input) {
      await delay(input.wait * 1000, undefined, { signal: call.cancel });
      return look(call, (screen) => screen.settled(input.region));
    },
  }),
  desktop_tree: verb({
    ...tool,
    summary: "Read the desktop's accessibility tree, or find elements in it by role or part of a title",
    input: element,
    run: (call: HandCall, wanted) => look(call, (screen) => screen.tree(wanted)),
  }),
  desktop_windows: verb({
    ...tool,
    summary: "List the open windows, and the apps that can be launched",
    input: {},
    run: (call: HandCall) => look(call, (screen) => screen.windows()),
  }),
  desktop_click: verb({
    ...action,
    summary: "Click at x and y, or on the element with a role or title",
    input: {
      x: pixel().optional(),
      y: pixel().optional(),
      region: region.describe("If x and y are from a screenshot of this region"),
      ...element,
      nth: z.int().min(1).optional().describe("Which of several elements"),
      button: z.enum(["left", "middle", "right"]).default("left"),
      count: z.int().min(1).max(3).default(1).describe("2 is a double click"),
      modifiers: z.array(z.string()).max(4).default([]).describe("ctrl, alt, shift, super"),
      show,
    },
    run(call: HandCall, { x, y, role, title, nth, button, count, ...input }) {
      const at = x !== undefined && y !== undefined ? { x, y } : undefined;
      if (!at === !(role ?? title)) throw misuse("Give either x and y, or a role or title.");
      const click = { button, count, modifiers: input.modifiers.map(modifierOf) };
      return act(call, input, async (screen) =>
        screen.driver.click(at ? screen.point(at, input.region) : await screen.locate({ role, title }, nth), click),
      );
    },
  }),
  desktop_move: verb({
    ...action,
    summary: "Move the pointer",
    input: { ...point, show },
    run: (call: HandCall, input) => act(call, input, (screen) => screen.driver.move(screen.point(input))),
  }),
  desktop_drag: verb({
    ...action,
    summary: "Drag with the left button",
    input: { from: z.strictObject(point), to: z.strictObject(point), show },
    run: (call: HandCall, input) => act(call, input, (screen) => screen.drag(input.from, input.to)),
  }),
  desktop_scroll: verb({
    ...action,
    summary: "Turn the wheel over a point",
    input: {
      ...point,
      direction: z.enum(["up", "down", "left", "right"]),
      notches: z.int().min(1).max(200).default(3),
      show,
    },
    run(call: HandCall, { direction, notches, ...input }) {
      const along = (back: string, forth: string): number =>
        direction === forth ? notches : direction === back ? -notches : 0;
      const by = { x: along("left", "right"), y: along("up", "down") };
      return act(call, input, (screen) => screen.driver.scroll(screen.point(input), by));
    },
  }),
  desktop_type: verb({
    ...action,
    summary: "Type text where the focus is",
    input: {
      text: z
        .string()
        .min(1)
        .max(10_000)
        .refine((text) => !/[^\P{Cc}\t\r\n]|\p{Cs}/u.test(text), "must hold no control characters; use desktop_key"),
      show,
    },
    run: (call: HandCall, input) =>
      act(call, input, (screen) => screen.driver.type(input.text.replace(/\r\n?/g, "\n"))),
  }),
  desktop_key: verb({
    ...action,
    summary: "Press keys, such as `ctrl+a Delete` or `Return`",
    input: { keys: words(1000), show },
    run(call: HandCall, input) {
      const chords = parseKeys(input.keys);
      return act(call, input, (screen) => screen.driver.press(chords));
    },
  }),
  desktop_focus: verb({
    ...action,
    summary: "Bring a window to the front",
    input: { window: words(500).describe("Its id, or part of its title or app"), show },
    run: (call: HandCall, input) => act(call, input, (screen) => screen.focus(input.window)),
  }),
  desktop_launch: verb({
    ...action,
    summary: "Start an app or program on the desktop. It stays open across handoffs.",
    input: {
      app: words(1000),
      args: z
        .array(
          z
            .string()
            .regex(/^[^\0]*$/)
            .max(10_000),
        )
        .max(200)
        .default([]),
      show,
    },
    run: (call: HandCall, input) =>
      act(call, input, (screen) => screen.launch(input.app, input.args, actorOf(call).cwd)),
  }),
  applescript: verb({
    ...action,
    summary: "Run AppleScript",
    input: { script: words(100_000) },
    offered: (config: Config) => config.desktop.enabled && process.platform === "darwin",
    run: (call: HandCall, { script }) =>
      act(call, { show: "nothing" }, async ({ driver }) => {
        if (!driver.appleScript) throw new RelayError("AppleScript needs macOS.");
        return head((await driver.appleScript(script)).trim(), 20_000);
      }),
  }),
};

async function look(call: HandCall, see: (screen: Screen) => Promise<ToolResult>): Promise<ToolResult> {
  return masked(call, await (await desktopFor(call)).use(undefined, see));
}

function desktopFor({ caller, config, parts }: HandCall): Promise<Desktop> {
  if (caller.role === "owner" || !config.agent.sandbox) return parts.hands.desktop();
  throw forbidden("The desktop's programs run outside the sandbox, so it is closed to you.", "Use the browser tools.");
}

async function act(
  call: HandCall,
  input: { show: (typeof SHOWS)[number] },
  work: (screen: Screen) => Promise<string | void>,
): Promise<ToolResult> {
  const desktop = await desktopFor(call);
  return desktop.use(actorOf(call).name, async (screen) => {
    // A call that waited its turn may have been given up meanwhile.
    call.cancel.throwIfAborted();
    const said = (await work(screen)) || "Done.";
    if (input.show === "nothing") return masked(call, { text: said });
    const settled = await screen.settled();
    const { text, picture } = input.show === "tree" ? await screen.tree() : settled;
    return masked(call, { text: `${said}\n${text}`, picture });
  });
}
