import * as z from "zod";
import type { Config } from "../config/schema.ts";
import type { Fleet } from "../fleet/fleet.ts";
import type { HomeServices } from "../fleet/services.ts";
import type { Watches } from "../github/watches.ts";
import { Goals } from "../goal/goals.ts";
import { Landings } from "../goal/landing/queue.ts";
import type { Graph } from "../memory/graph.ts";
import type { Indexer } from "../memory/indexer.ts";
import type { Exchange } from "../peers/exchange.ts";
import type { Peers } from "../peers/peers.ts";
import type { Router } from "../peers/routing/router.ts";
import type { Runner } from "../relay/runner.ts";
import type { LiveSession } from "../relay/session/live.ts";
import type { Rooms } from "../rooms/rooms.ts";
import type { Hands } from "../tools/hands.ts";
import type { ChatCore } from "./chat-core.ts";
import type { IrcAccess, Nodes, Part } from "./parts.ts";

/** All the parts of one home. */
export interface Context extends HomeServices {
  fleet: Fleet;
  goals: Goals;
  landings: Landings;
  peers: Peers;
  exchange: Exchange;
  router: Router;
  watches: Watches;
  rooms: Rooms;
  parts: {
    chat: Part & { core(): Promise<ChatCore> };
    hands: Hands;
    nodes: Nodes;
    releases: Part;
    irc: Part & { access(): IrcAccess };
  };
  indexer: Indexer;
  /** The notes as they are now, with their links. */
  graph(): Promise<Graph>;
  /** `callVerb` for this home, so that a surface needs none of the parts that verbs use. */
  callAs(caller: Caller, name: string, input: unknown, cancel: AbortSignal): Promise<unknown>;
  /** Reads the settings again now, without waiting for the watcher to notice a change. */
  reloadSettings(): void;
  /** Undefined when the CLI opened the home itself, because no daemon runs. */
  daemon?: { stop(): Promise<void>; restart(comeBack: boolean): void; signInCode(): string };
}

export interface AgentCaller {
  role: "agent";
  runner: Runner;
  live: LiveSession;
}

export type Caller = { role: "owner" } | AgentCaller;

/** What finding the agent that a caller means takes. */
type Basics = "runners" | "config" | "db" | "peers" | "fleet";

/** What a verb's `run` gets. A verb names any further parts that it uses, as in `Call<"inbox">`. */
export type Call<Uses extends keyof Context = never, Who = Caller> = Pick<Context, Basics | Uses> & {
  caller: Who;
  /** Fires when the caller has gone away. */
  cancel: AbortSignal;
  verb: Pick<Verb, "readsRecord">;
};

type Audience = "owner" | "agent" | "both";
type CallerOf<For> = For extends "agent" ? AgentCaller : Caller;

export interface Verb<Input extends z.ZodObject = z.ZodObject, Result = unknown, For extends Audience = Audience> {
  summary: string;
  input: Input;
  for: For;
  /** Offers it to agents over MCP: in every request, or on demand. */
  tool?: "loaded" | "deferred";
  /** Whether the settings call for the tool. One that is not offered costs no context. */
  offered?(config: Config): boolean;
  /** It can change something outside the relay, so a read-only agent may not use it. */
  writes?: true;
  /** A reviewer has these tools and no others, so that nothing of the builder's reaches it. */
  reviewer?: "too" | "only";
  /** It acts on running sessions, so it cannot be carried out without the daemon. */
  live?: true;
  /** It only reads the record, so an agent that has ended may be named. */
  readsRecord?: true;
  /** Secrets stay unmasked in its result, or in these fields of it, because the caller needs them as they are. */
  reveals?: true | readonly string[];
  /** It can start a session, so the agent must not have moved away. */
  starts?: true;
  /** The owner's call is carried out on the node of the agent, the room or the question that it names. */
  at?: "agent" | "room" | "question";
  run(call: Call<keyof Context, CallerOf<For>>, input: z.output<Input>): Result | Promise<Result>;
  /** The result in words, for an agent. The default is JSON. */
  say?(result: Result): string;
  /** A picture that the agent gets with the words, in base64. */
  picture?(result: Result): { data: string; mimeType: string } | undefined;
}

export function verb<Shape extends z.ZodRawShape, Result, For extends Audience, Uses extends keyof Context = never>(
  definition: Omit<Verb<z.ZodObject<Shape>, Result, For>, "input" | "run"> & {
    input: Shape;
    run: (call: Call<Uses, CallerOf<For>>, input: z.output<z.ZodObject<Shape>>) => Result | Promise<Result>;
  },
): Verb<z.ZodObject<Shape>, Result, For> {
  return { ...definition, input: z.strictObject(definition.input) as z.ZodObject<Shape> };
}
