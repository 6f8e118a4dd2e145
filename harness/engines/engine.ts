import type { Config } from "../config/schema.ts";
import type { Home } from "../home/layout.ts";
import type { Program } from "../tmux/script.ts";
import type { Screen } from "../tmux/tmux.ts";
import type { Needs, Place } from "./confined.ts";
import type { EngineName } from "./list.ts";

/** What not every engine can do. */
export type Feature =
  "fork" | "adopt" | "readOnly" | "consult" | "quota" | "tasks" | "prices" | "auto" | "halt" | "exit";

/** What the relay needs from an agent CLI. */
export interface Engine {
  name: EngineName;
  /** Its name for people. */
  title: string;
  lacks: Feature[];
  /** The most characters that one hook reply may carry. */
  replyLimit: number;
  /** How long a posted line may take to be seen. */
  postDelayMs: number;
  /** Its start hook waits for the first prompt, so only the screen shows that a session without one is ready. */
  startsAtPrompt?: boolean;
  /** Its hooks go over HTTP, unless a launch is `withoutHttpHooks`. */
  usesHttpHooks?: boolean;
  /** What the owner does at its terminal to sign in. */
  signIn: string;
  /** Whether it can be run here as the relay needs. It changes nothing. */
  examine(config: Config, cwd: string): Promise<Finding[]>;
  /** Writes the session's files and returns the program to run. */
  prepare(launch: Launch): Program;
  /** Prepares for a run in a sandbox, and says what must be open there. */
  needs(place: Place): Needs;
  /** Its login and conversations, which no other confined program may read. */
  privatePaths(): string[];
  /** The token count at which a session launched with this limit would compact. */
  compactionPoint(limit: number, window: number): number;
  parseSignal(body: unknown, part: number): Signal | undefined;
  formatReply(signal: Signal, reply: Reply): object;
  /** The newest reading in the transcript's bytes from `from` on. */
  readFill(transcript: string, from?: number): { reading: Reading | undefined; end: number };
  readFirstFill(transcript: string): number | undefined;
  parseLine(line: string): Entry[];
  /** One line for people about a tool call. */
  labelOf(tool: string, input: unknown): string;
  /** `known` are the subagents that a hook or an entry has named. */
  subagentTranscripts(transcript: string, known?: Iterable<string>): string[];
  /** What the process says of itself, where that can be read. */
  presence(pid: number, session?: Running): "idle" | "busy" | "waiting" | undefined;
  look(screen: Screen): "empty-prompt" | "draft" | "dialog" | "other";
  /** Gives an idle session one line without touching its terminal. */
  post(pid: number, line: string, session: Running & { config: Config; cwd: string }): Promise<void>;
  /** A conversation that the user began by hand. Engines that lack `adopt` do not have it. */
  findConversation?(id: string): { transcript: string; cwd: string } | undefined;
  /** One read-only turn on a copy of an earlier conversation. */
  consult?(consultation: Consultation): Promise<Consulted>;
}

export interface Running {
  folder: string;
  conversation: string;
  transcript: string | null;
}

export interface Launch {
  config: Config;
  home: Home;
  /** Where Relaygent is installed, and the session's private folder. */
  root: string;
  folder: string;
  cwd: string;
  name: string;
  conversation: string;
  resume: boolean;
  /** A transcript that the new conversation starts as a copy of. */
  fork: { conversation: string; transcript: string } | null;
  /** Further arguments, from a profile. */
  args: string[];
  /** The session may change nothing but the knowledge base. */
  readOnly: boolean;
  /** Further files and folders that it may not read. */
  hidden: string[];
  model: string | null;
  prompt: string | null;
  systemPrompt: string;
  url: string;
  token: string;
  /** Our tools that need no approval. */
  tools: string[];
  /** The hooks of an earlier session never arrived. */
  withoutHttpHooks: boolean;
  /** How many hook replies the packet may fill. */
  parts: number;
}

export interface Consultation {
  config: Config;
  home: Home;
  cwd: string;
  conversation: string;
  model: string | null;
  /** The size of the conversation. */
  tokens: number;
  /** A private folder for this one question. */
  folder: string;
  question: string;
  /** Gives the command line that runs `argv` with the agent's limits. */
  confine(argv: string[]): Promise<string[]>;
  timeoutMs: number;
}

/** `failure` completes "The earlier session". What was spent counts either way. */
export type Consulted = { spend: Spend[] } & ({ answer: string } | { failure: string });

export interface Call {
  tool: string;
  input: Record<string, unknown>;
  /** One line for people. */
  label: string;
  /** False for tools that only read. */
  writes: boolean;
  /** The one file that it changes, where that is certain. */
  file?: string;
  /** The text that it replaces there, and with what. */
  edit?: { before: string; after: string };
}

export interface Task {
  id: string;
  kind: "shell" | "subagent";
  label: string;
}

export interface FinishedCall extends Call {
  id: string;
  result: string;
  /** An estimate of what the result adds to the context. */
  tokens: number;
  startedTask?: Task;
  stoppedTask?: string;
}

export type Signal = { event: string; conversation: string; transcript: string; subagent?: string; cwd?: string } & (
  | { kind: "start"; source: "launch" | "clear" | "compact"; part: number }
  | { kind: "prompt"; text: string; finishedTasks: string[] | null }
  /** A `batch` has all the calls of one reply; otherwise a reply may have several steps. */
  | { kind: "step"; calls: FinishedCall[]; window?: number; batch?: boolean }
  /** A person has chosen another model at the terminal. */
  | { kind: "model"; model: string }
  | { kind: "turn-end"; answer: string; tasks: Task[]; window?: number }
  | { kind: "interrupt" }
  /** The engine has put a question of its own to a copy of the conversation, which no transcript shows. */
  | { kind: "side-request"; model: string; text: string }
  /** `mayBeEarly`: the engine prepares summaries ahead of need, and works on when one is refused. */
  | { kind: "compacting"; automatic: boolean; mayBeEarly?: boolean }
  | { kind: "end"; byPerson: boolean }
  | { kind: "question"; questions: Choice[]; dialogPossible: boolean }
  /** A call is about to run, in an engine that leaves the rules to us. A `contained` one stays in its sandbox. */
  | { kind: "call"; call: Call; contained: boolean }
  /** A shell command that may discard work is about to run. */
  | { kind: "command"; call: Call }
  | { kind: "permission"; call: Call; questions: Choice[] | null; planning?: boolean }
  | { kind: "quota"; windows: QuotaWindow[] }
  /** Something happened that the transcript or the screen will explain. */
  | { kind: "attention" }
);

export interface Choice {
  text: string;
  options: string[];
  details?: { descriptions?: string[]; multiple?: boolean };
}

export interface QuotaWindow {
  name: "5-hour" | "weekly";
  percent: number;
  resetsAt: number;
}

export interface Reply {
  context?: string;
  /** Ends the turn, or refuses the prompt, the compaction or the tool, with this reason. */
  refuse?: string;
  /** At the end of a turn, keeps any other hook from continuing it. */
  halt?: boolean;
  /** Lets the tool run; for a question, with its answers in order. */
  allow?: { answers?: string[] };
}

export interface Reading {
  /** Null after a compaction whose result is not known yet. */
  tokens: number | null;
  output: number;
  at: number;
  cacheMs?: number;
  /** The model's window, where the transcript names it. */
  window?: number;
}

export interface Spend {
  id: string;
  model: string;
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** The part of `cacheWrite` that is kept for an hour. */
  cacheWriteHour?: number;
  /** How many times the standard prices it is charged. */
  factor?: number;
  /** Dollars beside the tokens, as for web searches. */
  fees?: number;
  /** It is billed on top of a subscription. */
  extra?: boolean;
  /** In dollars, where the engine has prices of its own. */
  cost?: number;
}

export interface ApiError {
  /** Only `too-long` and `rejected` can be the conversation's fault. */
  cause: "overload" | "limit" | "login" | "cloud-login" | "account" | "model" | "too-long" | "rejected";
  text: string;
  resetsAt?: number;
}

export interface Todo {
  id: string;
  text?: string;
  open: boolean;
}

export type Entry = { at: number } & (
  | { kind: "reply"; spend: Spend; fill: number }
  | { kind: "said" | "typed"; text: string }
  | { kind: "call"; id: string; call: Call }
  | { kind: "result"; id: string; text: string; failed: boolean; patch?: string }
  | { kind: "context"; text: string }
  | { kind: "subagent"; id: string }
  /** The session works in another folder from here on. */
  | { kind: "moved"; folder: string }
  | { kind: "todos"; todos: Todo[]; replace: boolean }
  | { kind: "error"; error: ApiError }
  /** `unanswered`: a step's hook reached no daemon, which ended the turn or the subagent. */
  | { kind: "interrupted" | "compacted" | "unanswered" }
);

/** One line of `doctor`. With a `fail`, the relay cannot work. */
export interface Finding {
  name: string;
  level: "ok" | "warn" | "fail";
  text: string;
}
