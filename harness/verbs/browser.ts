import * as z from "zod";
import { shareable } from "../home/attachments.ts";
import { forbidden, misuse } from "../lib/errors.ts";
import { noteRefusals, refusalText } from "../relay/confinement/refusals.ts";
import { sharedFolderOf } from "../sandbox/plan.ts";
import { refusedHost } from "../tools/browser/addresses.ts";
import type { Command } from "../tools/browser/protocol.ts";
import { parseKeys } from "../tools/keys.ts";
import type { ToolResult } from "../tools/result.ts";
import { actorOf, type HandCall, handTool, masked } from "./hand-tool.ts";
import { words } from "./inputs.ts";
import { verb } from "./verb.ts";

const tool = handTool("browser");
const action = { ...tool, writes: true } as const;
const ref = z.string().regex(/^(f\d+)?e\d+$/, "must be a ref from the latest snapshot, such as e12");
const url = words(20_000);

export const BROWSER_VERBS = {
  browser_navigate: verb({
    ...action,
    summary: "Open a web page, and get its snapshot. Tabs and logins survive handoffs.",
    input: { url: url.describe("An address, or back, forward or reload"), new_tab: z.boolean().default(false) },
    run: (call: HandCall, input) => browse(call, { kind: "navigate", url: input.url, newTab: input.new_tab }),
  }),
  browser_snapshot: verb({
    ...tool,
    summary: "Read the current page as text, with the refs that other browser tools take",
    input: { offset: z.int().min(0).default(0) },
    run: (call: HandCall, input) => browse(call, { kind: "snapshot", ...input }),
  }),
  browser_screenshot: verb({
    ...tool,
    summary: "See the current page, or one element",
    input: { ref: ref.optional() },
    run: (call: HandCall, input) => browse(call, { kind: "screenshot", ...input }),
  }),
  browser_click: verb({
    ...action,
    summary: "Click an element of the page",
    input: {
      ref,
      count: z.int().min(1).max(3).default(1),
      button: z.enum(["left", "right"]).default("left"),
      confirm: z.boolean().default(false).describe("Accept the dialog that this opens"),
      answer: z.string().max(10_000).optional().describe("For a prompt that this opens"),
    },
    run: (call: HandCall, input) => browse(call, { kind: "click", ...input }),
  }),
  browser_fill: verb({
    ...action,
    summary: "Replace the text of fields",
    input: {
      fields: z
        .array(z.strictObject({ ref, text: z.string().max(1_000_000) }))
        .min(1)
        .max(100),
      submit: z.boolean().default(false).describe("Press Enter in the last"),
    },
    run: (call: HandCall, input) => browse(call, { kind: "fill", ...input }),
  }),
  browser_select: verb({
    ...action,
    summary: "Choose from a drop-down list",
    input: { ref, options: z.array(z.string().max(1000)).max(100).describe("Labels or values") },
    run: (call: HandCall, input) => browse(call, { kind: "select", ...input }),
  }),
  browser_press: verb({
    ...action,
    summary: "Press keys in the page, such as `ctrl+a Delete` or `Escape`",
    input: { keys: words(1000) },
    run: (call: HandCall, { keys }) => browse(call, { kind: "press", chords: parseKeys(keys) }),
  }),
  browser_tabs: verb({
    ...action,
    summary: "List your tabs, or select or close one by its number",
    input: { select: z.int().min(1).optional(), close: z.int().min(1).optional() },
    run: (call: HandCall, input) => browse(call, { kind: "tabs", ...input }),
  }),
  browser_upload: verb({
    ...action,
    summary: "Give files to a file field, or to the button that opens one",
    input: { ref, paths: z.array(words(4000)).min(1).max(100) },
    run(call: HandCall, input) {
      const paths = input.paths.map((path) => shareable(path, actorOf(call).cwd, call.home));
      return browse(call, { kind: "upload", ref: input.ref, paths });
    },
  }),
  browser_download: verb({
    ...action,
    summary: "Save a file: the one that a click on ref sends, or the one at url",
    input: { ref: ref.optional(), url: url.optional() },
    run(call: HandCall, input) {
      if (!input.ref === !input.url) throw misuse("Give either ref or url.");
      return browse(call, { kind: "download", ...input });
    },
  }),
};

async function browse(call: HandCall, command: Command): Promise<ToolResult> {
  const given = "url" in command && !/^(back|forward|reload)$/i.test(command.url ?? "") && command.url;
  const target = given && call.config.agent.sandbox && refusedHost(given, sharedFolderOf(call.home));
  if (target) {
    const refusals = [{ kind: "host", target, remedy: target } as const];
    noteRefusals(call, actorOf(call).name, refusals, true);
    throw forbidden(refusalText(refusals));
  }
  return masked(call, await (await call.parts.hands.browser()).run(actorOf(call).name, command));
}
