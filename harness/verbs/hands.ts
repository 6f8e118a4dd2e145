import { createHash } from "node:crypto";
import * as z from "zod";
import { BROWSER_VERBS } from "./browser.ts";
import { runnerFor } from "./callers.ts";
import { DESKTOP_VERBS } from "./desktop.ts";
import { agentName } from "./inputs.ts";
import { MAIL_VERBS } from "./mail.ts";
import { type Call, verb } from "./verb.ts";

const screen = verb({
  summary: "Take one picture of the desktop, or of an agent's current tab. It starts neither.",
  input: {
    of: z.enum(["desktop", "browser"]),
    agent: agentName(),
    seen: z.string().max(100).optional().describe("The last digest; the same picture is not sent again"),
  },
  for: "owner",
  live: true,
  async run(call: Call<"parts">, { of, agent, seen }) {
    const { hands } = call.parts;
    const { name } = runnerFor(call, agent).agent;
    const picture =
      of === "desktop"
        ? await (await hands.desktop()).glance()
        : (await (await hands.browser()).runIfOpen(name, { kind: "glance" }))?.picture;
    const digest = picture ? createHash("sha1").update(picture.data).digest("hex") : null;
    return { digest, picture: digest === seen ? undefined : picture };
  },
});

export const HANDS_VERBS = { screen, ...DESKTOP_VERBS, ...BROWSER_VERBS, ...MAIL_VERBS };
