import type { Fleet } from "../../fleet/fleet.ts";
import { type Member, memberOf, memberWithId } from "../../fleet/members.ts";
import type { HomeServices } from "../../fleet/services.ts";
import { worktreeOf } from "../../work/worktrees.ts";
import { lastLandingOf } from "./records.ts";

type Needs = Pick<HomeServices, "db" | "runners" | "alerts" | "report"> & { fleet: Fleet };

/** Starts each agent whose awaited work has landed, and tells the owner of one whose work will not by itself. */
export function followWaiting(needs: Needs): void {
  const { db, runners, alerts, fleet, report } = needs;
  for (const member of [...runners.values()].map(memberOf)) {
    if (!member?.waiting || member.outcome) continue;
    const awaited = member.waiting.after.map((id) => ({ id, landing: lastLandingOf(db, id) }));
    const open = awaited.filter(({ landing }) => landing?.state !== "landed");
    const obstacles = open.flatMap(({ id }) => obstacleTo(needs, id) ?? []);
    const text = `${member.name} will not start by itself: ${obstacles.join("; ")}. \`relaygent kill ${member.name}\` gives it up.`;
    alerts.set(`after:${member.name}`, obstacles.length > 0 && text);
    if (!open.length) fleet.startWaiting(member, awaited.at(-1)?.landing?.target).catch(report);
  }
}

function obstacleTo({ db, runners }: Needs, id: number): string | undefined {
  const { name = "main", outcome, lands, waiting }: Partial<Member> = memberWithId(db, id) ?? {};
  const state = lastLandingOf(db, id)?.state;
  if (state && state !== "failed") return undefined;
  if (!worktreeOf(db, id) && (!waiting || outcome)) return "work that it waits for is gone, and will never land";
  const rest = runners.get(name)?.agent.rest;
  const isIdle = rest?.kind === "finished" && !rest.pending && !lands;
  const why = outcome
    ? `has not landed, and is no more (${outcome})`
    : state
      ? "could not land"
      : isIdle && "has finished";
  return why ? `${name} ${why}, and lands only by \`relaygent land ${name}\`` : undefined;
}
