import * as z from "zod";
import { DESCRIPTIONS, ENGINES, type EngineName } from "../../engines/list.ts";
import { blank, duration, flag, list, oneOf, section, shaped, text, variables, whole } from "../fields.ts";

export function fleetSections() {
  const nodes = () => z.array(text().toLowerCase(), { error: "a list of nodes, such as [desk]" }).default([]);
  const profile = section({
    description: text().optional(),
    engine: oneOf(ENGINES).optional(),
    model: text("a model name, such as opus").optional(),
    args: list("--effort, low"),
    env: variables(),
  });
  const program = (usual: string) => text("a program").default(usual).describe("The program to run for this engine");
  const commands = DESCRIPTIONS.map(({ name, command }) => [name, program(command)]);
  return {
    spawn: section({
      commands: section(Object.fromEntries(commands) as Record<EngineName, ReturnType<typeof program>>),
      allowed_paths: list("~/work").describe("Folders outside the project in which agents may spawn"),
      env: variables().describe("Variables for sessions, jobs and `done_when`"),
      profiles: z
        .record(z.string(), profile, { error: "profiles by name" })
        .default({})
        .describe("By name: `{ model, args, env, engine, description }`"),
      max_agents: whole(1, 1000).default(12).describe("Spawned agents that may be unfinished at once"),
      max_depth: whole(0, 10).default(2).describe("Levels of agents spawned by agents; 0 leaves spawning to you"),
    }),
    mesh: section({
      url: z
        .array(
          shaped(
            "an address such as nats://host:4222, with no password in it",
            (value) => /^(nats|tls):\/\/[^@/]+\/?$/.test(value) && URL.canParse(value),
          ),
        )
        .default([])
        .describe("The mesh's servers. With none, this machine stands alone"),
      node: z
        .string()
        .regex(/^([a-z][a-z\d-]{0,23})?$/, { error: "a short name in lower case" })
        .default("")
        .describe("This machine's name in the mesh"),
      password: blank().describe("This node's password there"),
      ca: blank().describe("A PEM file of the authority that signed the servers' certificates"),
      trusted_network: flag().default(false).describe("Allow servers beyond loopback without TLS"),
      owners: nodes().describe("The nodes that have the owner's authority here"),
      allow_spawn: nodes().describe("The nodes that may start agents here, or move them here"),
      queue_ttl: duration().default("24h").describe("How long a peer's message may wait undelivered"),
      queue_max: whole(1, 10_000).default(100).describe("Peer messages and open asks that one agent may have waiting"),
      max_exchanges: whole(2, 100_000)
        .default(50)
        .describe(
          "Messages between two agents, with no word from you and no quiet hour, before theirs stop waking each other",
        ),
    }),
    watch: section({ interval: duration().default("3m").describe("How often a watched pull request is read") }),
  };
}
