import { messageOf, RelayError } from "../../lib/errors.ts";
import type { Runner } from "../../relay/runner.ts";
import { type ResultOf, VERBS, type VerbName } from "../../verbs/index.ts";
import type { CallVerb } from "../../verbs/owner-calls.ts";
import type { Context } from "../../verbs/verb.ts";
import type { Client } from "./client.ts";
import type { Handler, Network } from "./network.ts";

export type VerbNeeds = Pick<Context, "runners" | "secrets" | "report"> & { callVerb: CallVerb };
type Input = Record<string, string | number>;

/** A verb of the table on the wire. In `usage`, a word is a parameter: `[…]` optional, `…` the rest of the line. */
interface Projection {
  verb: VerbName;
  usage: string;
  say(result: never): string;
}

const project = <Name extends VerbName>(
  verb: Name,
  usage: string,
  say: (result: ResultOf<Name>) => string,
): Projection => ({ verb, usage, say });

const closed = ({ id, outcome }: ResultOf<"approve">): string => `Question ${id} is ${outcome}.`;
const stateText = ({ name, state }: ResultOf<"pause">): string => `${name} is ${state}.`;

const PROJECTIONS = new Map<string, Projection>(
  Object.entries({
    HANDOFF: project("handoff", "[agent] [note…]", ({ generation }) => `Handing off from generation ${generation}…`),
    STATUS: project("status", "", statusText),
    SPAWN: project("spawn", "prompt…", stateText),
    PIN: project("pin", "text…", ({ id }) => `Pinned as ${id}.`),
    SAVE: project("save", "[room]", ({ path }) => `Saved to ${path}`),
    MUTE: project("mute", "[room] agent", () => ""),
    UNMUTE: project("unmute", "[room] agent", () => ""),
    CONTINUE: project("continue", "[room]", ({ waiting }) => (waiting ? "The agents go on." : "No turn was waiting.")),
    APPROVE: project("approve", "id", closed),
    DENY: project("deny", "id [reason…]", closed),
    ANSWER: project("answer", "id text…", closed),
    PAUSE: project("pause", "[agent]", stateText),
    RESUME: project("resume", "[agent]", stateText),
  }),
);

export function isVerb(command: string): boolean {
  return PROJECTIONS.has(command);
}

export function runVerb(parts: VerbNeeds, network: Network, client: Client, command: string, params: string[]): void {
  const projection = PROJECTIONS.get(command) as Projection;
  const input = inputOf(network, client, projection.usage, params);
  if (!input) return client.reply("461", command, `Not enough parameters. Usage: ${command} ${projection.usage}`);
  parts.callVerb(projection.verb, input).then(
    (result) => {
      const text = projection.say(result as never);
      if (text) client.notice(text);
      if (command === "HANDOFF") awaitHandoff(client, parts.runners.get(String(input.agent ?? "main").toLowerCase()));
    },
    (error: unknown) => {
      if (!(error instanceof RelayError)) parts.report(error);
      client.notice(`${command} failed: ${parts.secrets.mask(messageOf(error))}`);
    },
  );
}

export const help: Handler = (_, client, [subject]) => {
  const command = subject?.toUpperCase();
  const shown = [...PROJECTIONS].filter(([name]) => name === (command ?? name));
  if (!shown.length) {
    return client.reply("524", subject ?? "*", "No help available on this topic. HELP lists Relaygent's commands");
  }
  client.reply("704", command ?? "*", "Relaygent's commands. A client sends them with /quote");
  for (const [name, { verb, usage }] of shown) {
    const form = `${name} ${usage.replace("room", "#room")}`.trim();
    client.reply("705", command ?? "*", `${form}: ${VERBS[verb].summary}`);
  }
  client.reply("706", command ?? "*", "A room may be left out when you are in only one");
};

/** Undefined if a required parameter is missing. */
function inputOf(network: Network, client: Client, usage: string, params: string[]): Input | undefined {
  const input: Input = {};
  const rest = [...params];
  const takeRoom = (): string | undefined => {
    const at = rest.findIndex((each) => each.startsWith("#"));
    if (at >= 0) return rest.splice(at, 1)[0];
    return client.channels.size === 1 ? [...client.channels.values()][0] : undefined;
  };
  for (const word of usage.split(" ").filter(Boolean)) {
    const name = word.replace(/\W/g, "");
    const value = name === "room" ? takeRoom() : word.includes("…") ? rest.splice(0).join(" ") : rest.shift();
    if (!value && (name === "room" || !word.startsWith("["))) return undefined;
    if (!value) continue;
    if (name === "id") input.id = Number(value.replace("#", ""));
    else input[name] = name === "agent" ? (network.find(value)?.peer?.name ?? value) : value;
  }
  return input;
}

function awaitHandoff(client: Client, runner: Runner | undefined): void {
  const from = runner?.agent.generation;
  const look = (): void => {
    if (!runner || (runner.agent.handoff && !client.closed)) return;
    runner.off("change", look);
    const { name, generation } = runner.agent;
    if (generation === from) client.notice(`The handoff of ${name} was called off.`);
    else client.notice(`${name} has handed off to generation ${generation}.`);
  };
  runner?.on("change", look);
}

function statusText({ agents, alerts }: ResultOf<"status">): string {
  const lines = agents.map(({ name, state, reason, generation, context }) => {
    const why = reason ? ` (${reason.split("\n")[0]})` : "";
    return `${name}: ${state}${why}, generation ${generation}${context.percent ? `, context ${context.percent}%` : ""}`;
  });
  return [...lines, ...alerts.map(({ text }) => `! ${text.split("\n")[0]}`)].join("\n");
}
