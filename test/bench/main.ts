import { cpus } from "node:os";
import { chat } from "./chat.ts";
import { commands, history } from "./commands.ts";
import { dashboard } from "./dashboard.ts";
import { engines } from "./engines.ts";
import { fleet, hundred } from "./fleet.ts";
import { handoff, largeHandoff } from "./handoff.ts";
import { hands } from "./hands.ts";
import { irc } from "./irc.ts";
import { landing } from "./landing.ts";
import { drift, search } from "./memory.ts";
import { nodes, twenty } from "./nodes.ts";
import { report } from "./report.ts";
import { rest } from "./rest.ts";
import { sandbox } from "./sandbox.ts";
import { largeTranscript, step } from "./step.ts";
import { tokens } from "./tokens.ts";
import { verbs } from "./verbs.ts";
import { wake } from "./wake.ts";

const GROUPS = {
  step,
  handoff,
  wake,
  commands,
  rest,
  largeTranscript,
  history,
  largeHandoff,
  landing,
  sandbox,
  drift,
  search,
  dashboard,
  fleet,
  hundred,
  irc,
  nodes,
  twenty,
  chat,
  hands,
  engines,
  tokens,
  verbs,
  report,
};

/** Prints a Markdown table. A missed target is a row to read, not a failure. */
export async function main(names: string[]) {
  const unknown = names.find((name) => !(name in GROUPS));
  if (unknown) {
    console.error(`There is no group ${unknown}. There are: ${Object.keys(GROUPS).join(", ")}.`);
    return 2;
  }
  console.log(`${cpus().length} × ${cpus()[0]?.model}, ${process.platform}, Node.js ${process.versions.node}\n`);
  console.log("| Measure | Relaygent | Baseline | Ratio | Target | |\n|---|---|---|---|---|---|");
  let code = 0;
  for (const name of names.length ? names : Object.keys(GROUPS)) {
    await GROUPS[name]().catch((error) => {
      console.error(`The group ${name} failed:`, error);
      code = 1;
    });
  }
  return code;
}
