import { homedir } from "node:os";
import { join } from "node:path";
import { readText } from "../../lib/files.ts";
import { hostsIn } from "../../sandbox/hosts.ts";
import { dataOnly, type Needs, VENDORS } from "../confined.ts";

const DATA = /^(auth\.json|sessions|.*\.(lock|log))$/;
const SETTINGS = { "settings.json": "{}\n", "models.json": '{ "providers": {} }\n', extensions: null, bin: null };

export function privatePaths(): string[] {
  return ["auth.json", "sessions"].map((name) => join(folder(), name));
}

export function needs(): Needs {
  const urls = readText(join(folder(), "models.json"))?.match(/"baseUrl"\s*:\s*"[^"]*"/g) ?? [];
  return {
    ...dataOnly(folder(), DATA, SETTINGS),
    show: privatePaths(),
    hosts: [...VENDORS, ...hostsIn(urls)],
    quiet: ["pi.dev"],
  };
}

function folder(): string {
  return process.env.PI_CODING_AGENT_DIR || join(homedir(), ".pi/agent");
}
