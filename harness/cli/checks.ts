import type { Config } from "../config/schema.ts";
import type { Finding } from "../engines/engine.ts";
import { engineNamed, examineEngine } from "../engines/index.ts";
import { isOlder } from "../engines/program.ts";
import type { Home } from "../home/layout.ts";
import { runCommand } from "../lib/command.ts";
import { findProgram } from "../lib/environment.ts";
import { gapsOfSandbox, obstacleToSandbox } from "../sandbox/examine.ts";

const OLDEST: Record<string, string> = { tmux: "3.2", git: "2.31" };

/** What must be in place before anything is created. */
export async function prerequisites(config: Config, cwd: string): Promise<Finding[]> {
  return (await Promise.all([systemPrograms(), examineEngine(engineNamed(config.agent.engine), config, cwd)])).flat();
}

export async function sandbox(root: string, home: Home, { agent }: Config): Promise<Finding[]> {
  if (!agent.sandbox) return [];
  const obstacle = await obstacleToSandbox(root, home);
  return [{ name: "Sandbox", level: obstacle ? "fail" : "ok", text: obstacle ?? gapsOfSandbox() }];
}

/** A fallback that cannot run keeps nothing else from running. */
export async function fallbacks(config: Config, cwd: string): Promise<Finding[]> {
  const names = new Set(config.agent.fallback.filter((name) => name !== config.agent.engine));
  const findings = await Promise.all([...names].map((name) => examineEngine(engineNamed(name), config, cwd)));
  return findings.flat().map(({ name, level, text }) => ({
    name: `Fallback: ${name}`,
    level: level === "fail" ? "warn" : level,
    text,
  }));
}

export async function systemPrograms(): Promise<Finding[]> {
  const install = process.platform === "darwin" ? "brew install" : "sudo apt-get install";
  const check = async (name: string, flag: string): Promise<Finding> => {
    if (!findProgram(name)) {
      return { name, level: "fail", text: `${name} is not installed. Run \`${install} ${name}\`.` };
    }
    const { output } = await runCommand([name, flag], { cwd: "/", timeoutMs: 20_000 });
    const version = /\d+\.\d+[\w.]*/.exec(output)?.[0] ?? "found";
    const oldest = OLDEST[name];
    return oldest && isOlder(version, oldest)
      ? { name, level: "fail", text: `${name} ${version} is too old. Install ${oldest} or later.` }
      : { name, level: "ok", text: version };
  };
  return Promise.all([check("tmux", "-V"), check("git", "--version"), check("curl", "--version")]);
}
