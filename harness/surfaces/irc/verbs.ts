import { messageOf, RelayError } from "../../lib/errors.ts";
import { callVerb, type ResultOf, VERBS, type VerbName } from "../../verbs/index.ts";
import type { Client } from "./client.ts";
import type { Handler, Network } from "./network.ts";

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
const standing = ({ name, state }: ResultOf<"pause">): string => `${name} is ${state}.`;

const PROJECTIONS = new Map<string, Projection>(
  Object.entries({
    HANDOFF: project("handoff", "[agent] [note…]", ({ generation }) => `Handing off from generation ${generation}…`),
    STATUS: project("status", "", statusText),
    SPAWN: project("spawn", "prompt…", standing),
    PIN: project("pin", "text…", ({ id }) => `Pinned as ${id}.`),
    SAVE: project("save", "[room]", ({ path }) => `Saved to ${path}`),
    MUTE: project("mute", "[room] agent", () => ""),
    UNMUTE: project("unmute", "[room] agent", () => ""),
    CONTINUE: project("continue", "[room]", ({ waiting }) => (waiting ? "The agents go on." : "No turn was waiting.")),
    APPROVE: project("approve", "id", closed),
    DENY: project("deny", "id [reason…]", closed),
    ANSWER: project("answer", "id text…", closed),
    PAUSE: project("pause", "[agent]", standing),
    RESUME: project("resume", "[agent]", standing),
  }),
);

export function isVerb(command: string): boolean {
  return PROJECTIONS.has(command);
}

export function runVerb(network: Network, client: Client, command: string, params: string[]): void {
  const projection = PROJECTIONS.get(command) as Projection;
  const input = inputOf(network, client, projection.usage, params);
  if (!input) return client.reply("461", command, `Not enough parameters. Usage: ${command} ${projection.usage}`);
  const { context } = network;
  callVerb(context, { role: "owner" }, projection.verb, input, new AbortController().signal).then(
    (result) => {
      const text = projection.say(result as never);
      if (text) client.notice(text);
      if (command === "HANDOFF") awaitHandoff(network, client, String(input.agent ?? "main"));
    },
    (error: unknown) => {
      if (!(error instanceof RelayError)) context.report(error);
      client.notice(`${command} failed: ${context.secrets.mask(messageOf(error))}`);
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
    client.reply(
      "705",
      command ?? "*",
      `${`${name} ${usage.replace("room", "#room")}`.trim()}: ${VERBS[verb].summary}`,
    );
  }
  client.reply("706", command ?? "*", "A room may be left out when you are in only one");
};

/** Undefined if a required parameter is missing. */
function inputOf(
  network: Network,
  client: Client,
  usage: string,
  params: string[],
): Record<string, string | number> | undefined {
  const input: Record<string, string | number> = {};
  const rest = [...params];
  for (const word of usage.split(" ").filter(Boolean)) {
    const name = word.replace(/\W/g, "");
    const channel = name === "room" ? rest.findIndex((each) => each.startsWith("#")) : -1;
    const joined = client.channels.size === 1 ? [...client.channels.values()][0] : undefined;
    const value =
      name === "room"
        ? channel < 0
          ? joined
          : rest.splice(channel, 1)[0]
        : word.includes("…")
          ? rest.splice(0).join(" ")
          : rest.shift();
    if (!value && (name === "room" || !word.startsWith("["))) return undefined;
    if (value) {
      input[name] =
        name === "id"
          ? Number(value.replace("#", ""))
          : name === "agent"
            ? (network.find(value)?.peer?.name ?? value)
            : value;
    }
  }
  return input;
}

function awaitHandoff({ context }: Network, client: Client, agent: string): void {
  const runner = context.runners.get(agent.toLowerCase());
  const from = runner?.agent.generation;
  const look = (): void => {
    if (!runner || (runner.agent.handoff && !client.closed)) return;
    runner.off("change", look);
    const { name, generation } = runner.agent;
    client.notice(
      generation === from
        ? `The handoff of ${name} was called off.`
        : `${name} has handed off to generation ${generation}.`,
    );
  };
  runner?.on("change", look);
}

function statusText({ agents, alerts }: ResultOf<"status">): string {
  const lines = agents.map(({ name, state, reason, generation, context }) =>
    [
      `${name}: ${state}${reason ? ` (${reason.split("\n")[0]})` : ""}`,
      `generation ${generation}`,
      context.percent && `context ${context.percent}%`,
    ]
      .filter(Boolean)
      .join(", "),
  );
  return [...lines, ...alerts.map(({ text }) => `! ${text.split("\n")[0]}`)].join("\n");
}
