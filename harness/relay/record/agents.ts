import type { Database } from "../../store/database.ts";
import type { Agent } from "../lifecycle/agent.ts";

export function findAgent(db: Database, name: string): Agent | undefined {
  const state = db.value<string>("SELECT state FROM agents WHERE name = ?", name);
  return state ? (JSON.parse(state) as Agent) : undefined;
}

export function saveAgent(db: Database, agent: Agent): void {
  db.run("INSERT OR REPLACE INTO agents VALUES (?, ?)", agent.name, JSON.stringify(agent));
}
