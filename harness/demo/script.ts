export interface ModelRequest {
  /** `performance.now()` when the request arrived, and when its reply was written. */
  at: number;
  repliedAt?: number;
  api: "messages" | "responses" | "chat";
  session: string;
  subagent: boolean;
  /** Counts from 0 within one conversation. */
  step: number;
  /** The replies that the request repeats, which in a fork include its source's. */
  turns: number;
  model: string;
  tools: string[];
  headers: Record<string, string | string[] | undefined>;
  /** Everything after the last assistant message: prompts, tool results and hook context. */
  news: string;
}

export interface ToolUse {
  name: string;
  input: Record<string, unknown>;
}

export interface Reply {
  text?: string;
  tools?: ToolUse[];
  /** The context size to report. The agent CLI believes it, so it drives fill and compaction. */
  tokens?: number;
  /** Further fields of the Messages API's `usage`. */
  usage?: object;
  delayMs?: number;
  headers?: Record<string, string>;
  error?: { status: number; type: string; headers?: Record<string, string>; fields?: object };
}

export type Script = (request: ModelRequest) => Reply | Promise<Reply>;
