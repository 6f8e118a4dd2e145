import { homedir } from "node:os";
import { join } from "node:path";
import { readText } from "../../lib/files.ts";
import { hostsIn } from "../../sandbox/hosts.ts";
import { dataOnly, type Needs, type Place } from "../confined.ts";

const DATA =
  /^(auth\.json|sessions|archived_sessions|log|\.?tmp|cache|installation_id|.*(\.sqlite.*|\.jsonl|_cache\.json|locks?)|version\.json|shell_snapshots)$/;
const SETTINGS = {
  "config.toml": "",
  "hooks.json": "{}\n",
  ".env": "",
  rules: null,
  skills: null,
  shell_snapshots: null,
};

export function privatePaths(): string[] {
  return ["auth.json", "sessions"].map((name) => join(folder(), name));
}

export function needs({ config }: Place): Needs {
  const urls = readText(join(folder(), "config.toml"))?.match(/base_url *= *\S+/g) ?? [];
  const { OPENAI_BASE_URL } = { ...process.env, ...config.spawn.env };
  return {
    ...dataOnly(folder(), DATA, SETTINGS),
    // The user's own sessions run these.
    blank: [join(folder(), "shell_snapshots")],
    show: privatePaths(),
    hosts: ["api.openai.com", "auth.openai.com", "chatgpt.com", ...hostsIn([...urls, OPENAI_BASE_URL])],
    quiet: ["ab.chatgpt.com"],
  };
}

function folder(): string {
  return process.env.CODEX_HOME || join(homedir(), ".codex");
}
