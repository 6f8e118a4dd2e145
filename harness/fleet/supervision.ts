import { clip, paragraphs } from "../lib/text.ts";
import { formatDuration } from "../lib/units.ts";
import type { Runner } from "../relay/runner.ts";
import { finishedText, shownStateOf } from "../relay/state.ts";
import { type Member, memberOf } from "./members.ts";
import { HUMAN } from "./names.ts";
import type { HomeServices } from "./services.ts";

/** The share of a time budget after which the agent is told to wind up. */
const WARN_AT = 0.8;
const LONGEST_WAIT_MS = 60_000;
/** These blocks pass without anyone's help, or have reached the owner as a question. */
const PASSING = ["overload", "approval"];

type News = { key: string; text: string; forOwner: boolean };
export type SupervisionServices = Pick<HomeServices, "db" | "events" | "inbox" | "changes" | "secrets">;

/** Tells an agent's parent when it finishes or can go no further, and ends it when its time is up. */
export function supervise(services: SupervisionServices, runner: Runner, endAgent: (outcome: string) => void): void {
  const member = memberOf(runner) as Member;
  let told: string | undefined;
  const look = (): void => {
    // What becomes of a reviewer is told in the verdict.
    const news = member.outcome || member.reviews ? undefined : newsOf(runner);
    if (news && news.key !== told) tell(services, member, news);
    told = news?.key;
  };
  runner.on("change", look);
  look();

  const { deadline, spawnedAt, name, id } = member;
  if (!deadline) return;
  const warnAt = spawnedAt + (deadline - spawnedAt) * WARN_AT;
  const checkTime = (): void => {
    const now = Date.now();
    if (member.outcome) return;
    if (now >= deadline) return endAgent(`its time budget of ${formatDuration(deadline - spawnedAt)} ran out`);
    if (now >= warnAt && runner.agent.rest?.kind !== "finished") {
      const body = `Your time ends in ${formatDuration(deadline - now)}. Call \`${member.reviews ? "submit_review" : "finish"}\` now with what you have.`;
      services.inbox.post({ agent: name, sender: "relay", body, kind: "member", key: `member:${id}:warning` });
    }
    setTimeout(checkTime, Math.min((now < warnAt ? warnAt : deadline) - now, LONGEST_WAIT_MS)).unref();
  };
  checkTime();
}

export function tellOfEnd(services: SupervisionServices, runner: Runner, by: string | undefined): void {
  const member = memberOf(runner) as Member;
  // The result of one that had finished has been told already.
  const { rest } = runner.agent;
  if ((rest?.kind === "finished" && !rest.pending) || member.reviews || (by && by === (member.parent ?? HUMAN))) return;
  const [said] = services.events.latest(member.name, "said", 1);
  const text = paragraphs(
    `${member.name} was ended before it finished: ${member.outcome}.${whereabouts(member)}`,
    said && `Its last words:\n${clip(said.data.text, 4000)}`,
  );
  tell(services, member, { key: "ended", text, forOwner: true });
}

function newsOf(runner: Runner): News | undefined {
  const { name, rest, block, pause, current, generation } = runner.agent;
  if (rest?.kind === "finished" && !rest.pending) {
    const text = paragraphs(finishedText(name, rest), whereabouts(memberOf(runner) as Member).trim());
    return {
      key: `finished:${rest.since}${rest.verdict?.split("\n", 1)[0] ?? ""}`,
      text,
      forOwner: true,
    };
  }
  // The owner has an alert for each of these.
  const stuck = (key: string): News => {
    const { state, reason } = shownStateOf(runner.agent);
    return { key, text: `${name} is ${state} and has not finished: ${reason}`, forOwner: false };
  };
  if (rest?.kind === "stalled" && current?.stage !== "busy") return stuck(`stalled:${rest.since}`);
  if (pause?.by === "guard" && !pause.until && !runner.agent.handoff) {
    return stuck(`paused:${generation}:${pause.reason}`);
  }
  return block && !PASSING.includes(block.cause) ? stuck(`${block.cause}:${generation}`) : undefined;
}

function whereabouts({ branch, worktree }: Member): string {
  return branch ? ` Its work is on the branch ${branch}, in ${worktree}` : "";
}

/** Each piece of news is told once, whatever is killed meanwhile. */
function tell(services: SupervisionServices, { id, name, parent }: Member, { key: what, text, forOwner }: News): void {
  const { db, inbox, changes, secrets } = services;
  const key = `member:${id}:${what}`;
  if (parent) return void inbox.post({ agent: parent, sender: "peer", source: name, body: text, kind: "member", key });
  if (!forOwner || db.recall("told", String(id)) === key) return;
  db.remember("told", key, String(id));
  changes.emit("notice", name, secrets.mask(text));
}
