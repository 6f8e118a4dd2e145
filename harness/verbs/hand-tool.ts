import type { Config } from "../config/schema.ts";
import type { Group } from "../tools/needs.ts";
import type { ToolResult } from "../tools/result.ts";
import type { Call } from "./verb.ts";

export type HandCall = Call<"cwd" | "home" | "secrets" | "parts">;

interface HandTool {
  for: "both";
  tool: "deferred";
  live: true;
  reviewer?: "too";
  offered(config: Config): boolean;
  say(result: ToolResult): string;
  picture(result: ToolResult): ToolResult["picture"];
}

/** What the tools of the desktop, the browser and mail have in common. */
export function handTool(group: Group): HandTool {
  return {
    for: "both",
    tool: "deferred",
    live: true,
    // It runs the product as a user would, and has no business with mail.
    reviewer: group === "mail" ? undefined : "too",
    offered: (config) => config[group].enabled,
    say: ({ text }) => text,
    picture: ({ picture }) => picture,
  };
}

/** The owner acts as `main`, and so sees its tabs. */
export function actorOf({ caller, cwd }: Call<"cwd">): { name: string; cwd: string } {
  return caller.role === "agent"
    ? { name: caller.runner.agent.name, cwd: caller.runner.services.cwd }
    : { name: "main", cwd };
}

export function masked<Result extends ToolResult>({ secrets }: Call<"secrets">, result: Result): Result {
  return { ...result, text: secrets.mask(result.text) };
}
