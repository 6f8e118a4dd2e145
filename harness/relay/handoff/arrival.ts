import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../../lib/errors.ts";
import { readText, writeAtomic } from "../../lib/files.ts";
import { bullets, paragraphs } from "../../lib/text.ts";
import { within } from "../../lib/waiting.ts";
import { makeAgentFolders } from "../../memory/letters.ts";
import { FolderHolds } from "../../work/holds.ts";
import type { WorkspaceReader } from "../../work/survey.ts";
import { Timeline } from "../../work/timeline.ts";
import { thresholdsOf } from "../lifecycle/policy.ts";
import type { Guards } from "../limits/guards.ts";
import { updateGeneration } from "../record/generations.ts";
import type { LiveSession, RunnerWith } from "../session/live.ts";
import { PREFIX } from "../texts.ts";
import { buildPacket, hookCount, type Packet, splitPacket } from "./packet.ts";
import type { Needs, Sources } from "./packet-parts.ts";

type Uses = RunnerWith<keyof Needs | "events" | "config" | "alerts" | "report"> & {
  timeline: Timeline;
  holds: FolderHolds;
};

const TOOLS_WAIT_MS = 2000;
/** A session takes a moment to add the tools that it has listed to its first request. */
const TOOLS_SETTLE_MS = 100;
/** The start hooks of one event arrive within this time of each other. */
const SAME_EVENT_MS = 2000;

/** What a session is told when it starts. */
export class Arrivals {
  readonly #runner: Uses;
  readonly #workspaceReader: WorkspaceReader;
  readonly #guards: Guards;

  constructor(runner: Uses, workspaceReader: WorkspaceReader, guards: Guards) {
    this.#runner = runner;
    this.#workspaceReader = workspaceReader;
    this.#guards = guards;
  }

  /** Opens the gate and answers the hold. The gate's file keeps the replies for a hook that has to ask again. */
  async release(live: LiveSession, afterHandoff: boolean): Promise<void> {
    if (this.reopen(live)) return;
    const parts = await this.#greet(live, afterHandoff);
    if (live.closing) return;
    writeAtomic(join(live.folder, "released"), JSON.stringify(parts));
    live.parts.open(parts);
  }

  /** Answers the hold of a session that an earlier daemon released. Returns whether it was one. */
  reopen(live: LiveSession): boolean {
    const saved = readText(join(live.folder, "released"));
    if (saved) live.parts.open(JSON.parse(saved) as string[]);
    return !!saved;
  }

  /** The packet again, for a conversation that was cleared or compacted. */
  refresh(live: LiveSession): Promise<string[]> {
    if (!live.fresher || Date.now() - live.fresher.at > SAME_EVENT_MS) {
      const parts = this.preview(false).then(({ packet, sources }) => this.#split(live, sources, packet));
      live.fresher = { at: Date.now(), parts };
    }
    return live.fresher.parts;
  }

  /** What a successor would be given now, but for the letter that is still to be written. */
  async preview(withMessages = true): Promise<{ packet: Packet; sources: Sources }> {
    const { services, agent, policy } = this.#runner;
    const workspace = await this.#workspaceReader.refresh();
    const messages = withMessages ? [...services.inbox.waiting(agent.name, { held: true })] : [];
    const sources = { agent, workspace, messages, predecessor: agent.generation };
    return { sources, packet: buildPacket(services, sources, thresholdsOf(agent, policy).limit) };
  }

  async #greet(live: LiveSession, afterHandoff: boolean): Promise<string[]> {
    const { services } = this.#runner;
    const { db, inbox, intent, home } = services;
    const session = this.#runner.agent.current;
    const listed = live.toolsListed.promise.then(async (at) => {
      if (Date.now() < at + TOOLS_SETTLE_MS) await delay(at + TOOLS_SETTLE_MS - Date.now());
    });
    const tools = within(TOOLS_WAIT_MS, listed);
    updateGeneration(db, live, {
      conversation: live.conversation,
      transcript: live.transcript,
      engine: live.engine.name,
    });
    this.#despiteFailure("folders", () => makeAgentFolders(home, live.agent));
    await this.#runner.holds.pass();
    if (session) await services.goals.beforeSession(live.agent, session).catch(services.report);
    if (session?.resumes) {
      const { cut } = this.#runner.agent;
      const lost = cut.length > 0 && `These background tasks were cut off:\n${bullets(cut.slice(0, 20))}`;
      await tools;
      return [paragraphs(`${PREFIX} This session was restarted. A call that was running may not have finished.`, lost)];
    }
    const [workspace] = await Promise.all([
      afterHandoff ? this.#workspaceReader.latest() : this.#workspaceReader.refresh(),
      session?.prompted && this.#runner.timeline.prepare(afterHandoff && !this.#runner.agent.current?.checking),
    ]);
    if (live.generation === 1 && !services.events.latest(live.agent, "call", 1).length) {
      const fingerprint = await this.#workspaceReader.fingerprint();
      if (fingerprint) this.#guards.afterGeneration(fingerprint);
    }
    await tools;
    const { agent, policy } = this.#runner;
    if (agent.current?.id !== live.id) return [];
    this.#despiteFailure("intent", () => intent.review());
    // The packet has the intent and the pins as they are now.
    inbox.supersede(agent.name, "packet-change");
    inbox.reclaimUnanswered(agent.name);
    const messages = session?.prompted ? [...inbox.waiting(agent.name)] : [];
    const sources = { agent, workspace, messages, predecessor: agent.generation - 1 };
    const packet = buildPacket(services, sources, thresholdsOf(agent, policy).limit);
    inbox.markOffered(packet.messages);
    live.packetPending = true;
    return this.#split(live, sources, packet);
  }

  /** A failure here would meet each new session too, so the owner is told and this one starts. */
  #despiteFailure(subject: "folders" | "intent", work: () => void): void {
    const { services, agent } = this.#runner;
    const key = `arrival:${agent.name}:${subject}` as const;
    try {
      work();
      services.alerts.clear(key);
    } catch (error) {
      const problem = subject === "intent" ? `${services.home.intent} cannot be read` : "Its folders cannot be made";
      services.alerts.raise(key, `${agent.name} has started. ${problem} (${messageOf(error)}); put that right.`);
    }
  }

  #split(live: LiveSession, sources: Sources, { text }: Packet): string[] {
    const { services } = this.#runner;
    const count = Number(readText(join(live.folder, "parts")) ?? hookCount(services.config, live.engine));
    return splitPacket(services, sources, text, { count, size: live.engine.replyLimit });
  }
}
