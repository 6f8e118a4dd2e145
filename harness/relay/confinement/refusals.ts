import { existsSync, renameSync, rmSync } from "node:fs";
import { knownHomes } from "../../home/known-homes.ts";
import { type Home, projectOf } from "../../home/layout.ts";
import { isInside, readText, resolved } from "../../lib/files.ts";
import { bullets } from "../../lib/text.ts";
import { isListed, partsOf } from "../../sandbox/hosts.ts";
import type { Limits } from "../../sandbox/limits.ts";
import { ownersLimits } from "../../sandbox/places.ts";
import { type Refusal, refusalsIn } from "../../sandbox/refusals.ts";
import { describeRefusal } from "../../sandbox/wording.ts";
import type { Services } from "../services.ts";
import { refusalsFileOf } from "./confinement.ts";

type Needs = Pick<Services, "db" | "home" | "config" | "secrets">;

export interface Refused extends Refusal {
  agent: string;
  times: number;
  at: number;
}

declare module "../../store/facts.ts" {
  interface Facts {
    /** By agent: what its sandboxes have refused, oldest first. */
    refusals: (Omit<Refused, "agent"> & { told: boolean })[];
  }
}

const KEPT = 100;
const TOLD_AT_ONCE = 10;

export function noteRefusals({ db, secrets }: Needs, agent: string, refusals: Refusal[], told = false): void {
  if (!refusals.length) return;
  let all = db.recall("refusals", agent) ?? [];
  for (const each of refusals) {
    const refusal = JSON.parse(secrets.stringify(each)) as Refusal;
    const isSame = ({ kind, target }: Refusal): boolean => kind === refusal.kind && target === refusal.target;
    const times = (all.find(isSame)?.times ?? 0) + 1;
    all = [...all.filter((other) => !isSame(other)), { ...refusal, times, at: Date.now(), told }];
  }
  db.remember("refusals", all.slice(-KEPT), agent);
}

/** Notes the files that a confined program complains of. */
export function noteComplaints(services: Needs, agent: string, output: string, cwd: string, limits: Limits): void {
  noteRefusals(
    services,
    agent,
    refusalsIn(output, cwd, limits, (path) => isOurs(services.home, path)),
  );
}

/** What the agent has not yet heard of, and how to ask. */
export function newsOfRefusals(services: Needs, agent: string): string | undefined {
  collect(services, agent);
  const all = services.db.recall("refusals", agent) ?? [];
  const news = all.filter(({ told }) => !told).slice(-TOLD_AT_ONCE);
  if (!news.length) return undefined;
  services.db.remember(
    "refusals",
    all.map((each) => ({ ...each, told: true })),
    agent,
  );
  return refusalText(news);
}

export function refusalText(refusals: Refusal[]): string {
  const advice = refusals.some(({ remedy }) => remedy)
    ? "If the work needs it, ask with `ask_owner`, giving the command and the reason, and go on with something else."
    : "Do without it, or tell the owner what should change there.";
  return `The sandbox refused:\n${bullets(refusals.map(describeRefusal))}\nDo not try to get round it. ${advice}`;
}

/** Those that still stand, newest first. */
export function refusalsOf(services: Needs, agent: string, since = 0): Refused[] {
  collect(services, agent);
  const all = services.db.recall("refusals", agent) ?? [];
  const standing = all.filter((each) => each.at >= since && !isAllowed(services, each));
  return standing.map(({ kind, target, remedy, times, at }) => ({ agent, kind, target, remedy, times, at })).reverse();
}

/** No owner's command opens a home, which holds the token and the settings. */
export function isOurs(home: Home, path: string): boolean {
  return [home, ...knownHomes()].some(({ root }) => isInside(resolved(root), path));
}

function isAllowed({ config, home }: Needs, { kind, target, remedy }: Refusal): boolean {
  if (!remedy) return false;
  const [host, port = 443] = partsOf(target);
  if (kind === "host") return isListed(config.sandbox.hosts, host, port);
  const { write, show } = ownersLimits(config, projectOf(home) ?? "/");
  return [...write, ...(kind === "read" ? show : [])].some((path) => isInside(path, target));
}

/** Takes what the agent's proxies have written down. */
function collect(services: Needs, agent: string): void {
  const file = refusalsFileOf(services.home, agent);
  if (!existsSync(file)) return;
  renameSync(file, `${file}.read`);
  const hosts = [...new Set(readText(`${file}.read`)?.split("\n").filter(Boolean))].slice(-KEPT);
  noteRefusals(
    services,
    agent,
    hosts.map((target) => ({ kind: "host", target, remedy: target })),
  );
  rmSync(`${file}.read`);
}
