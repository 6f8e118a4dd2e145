import { existsSync } from "node:fs";
import type { EngineName } from "../config/sections/relay.ts";
import { engineNamed, requireFeature } from "../engines/index.ts";
import { forbidden, RelayError } from "../lib/errors.ts";
import { findGeneration, lastGeneration } from "../relay/record/generations.ts";
import type { Runner } from "../relay/runner.ts";
import { DEFAULT_CIRCLE, type Member, memberNamed, memberOf } from "./members.ts";
import type { HomeServices } from "./services.ts";

const SESSION_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

type ForkServices = Pick<HomeServices, "db" | "runners" | "config" | "cwd">;

interface Source {
  fork: NonNullable<Member["fork"]>;
  cwd: string;
  engine: EngineName;
  model: string | null;
}

export function forkSource(home: ForkServices, parent: Runner | undefined, given: string, engine: EngineName): Source {
  if (SESSION_ID.test(given)) {
    if (parent) throw forbidden("Only the owner may take over a conversation by its id.");
    requireFeature(engineNamed(engine), "adopt");
    const found = engineNamed(engine).findConversation?.(given.toLowerCase());
    if (!found) {
      throw new RelayError(
        `${engine} has no conversation ${given} here.`,
        "`/status` in that conversation shows its id.",
      );
    }
    const { transcript, cwd } = found;
    return { fork: { conversation: given, transcript, adopted: true }, cwd, engine, model: null };
  }
  const { db, runners } = home;
  const earlier = given.toLowerCase() === "predecessor";
  const name = earlier ? (parent?.agent.name ?? "main") : given.toLowerCase();
  const member = memberNamed(db, name);
  const circle = (each: Member | undefined): string => each?.circle ?? DEFAULT_CIRCLE;
  const mayFork = (each: Member | undefined): boolean => !parent || circle(each) === circle(memberOf(parent));
  if ((!member && name !== "main") || !mayFork(member)) {
    const valid = [...runners].filter(([, each]) => mayFork(memberOf(each))).map(([each]) => each);
    throw new RelayError(
      `There is no agent named ${given} to fork.`,
      `There is: ${valid.join(", ")}, predecessor, or a session's id.`,
    );
  }
  const last = lastGeneration(db, name, { withTranscript: !earlier });
  const { conversation, transcript, engine: ranOn } = findGeneration(db, name, last - Number(earlier)) ?? {};
  if (!conversation || !transcript || !existsSync(transcript)) {
    throw new RelayError(
      `${name} has no ${earlier ? "predecessor whose conversation is left" : "conversation"} to fork.`,
      "Spawn without a fork.",
    );
  }
  const { agent } = home.config;
  const model = runners.get(name)?.agent.model ?? (member ? member.model : agent.model) ?? null;
  const cwd = member && existsSync(member.cwd) ? member.cwd : home.cwd;
  const fork = { conversation, transcript, adopted: false };
  return { fork, cwd, engine: ranOn ?? member?.engine ?? agent.engine, model };
}
