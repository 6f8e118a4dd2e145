import { statSync } from "node:fs";
import { join } from "node:path";
import type { Reply } from "../../engines/engine.ts";
import { envelope } from "../../inbox/envelope.ts";
import type { Message } from "../../inbox/message.ts";
import { writeAtomic } from "../../lib/files.ts";
import { clip, paragraphs } from "../../lib/text.ts";
import { formatTime } from "../../lib/units.ts";
import { workingStatePath } from "../../memory/letters.ts";
import type { Handoffs } from "../handoff/handoffs.ts";
import { budgetOf, roomFor } from "../handoff/packet.ts";
import { NOTE_SHARES } from "../handoff/packet-parts.ts";
import type { Effect, Notice } from "../lifecycle/events.ts";
import { percentOf, thresholdsOf } from "../lifecycle/policy.ts";
import keepGoing from "../prompts/continue.md?raw";
import { PREFIX, template } from "../texts.ts";
import type { RunnerWith } from "./live.ts";

type Uses = RunnerWith<"inbox" | "recall" | "home" | "log" | "config">;

/** With nothing else to say, the time and the fill are news at this spacing. */
const NEWS = { ms: 30 * 60_000, percent: 25 };

/** Puts the lifecycle's decisions into words, within one hook reply. */
export class HookReplies {
  readonly #runner: Uses;
  readonly #handoffs: Handoffs;
  #last: { at: number; band: number } | undefined;

  constructor(runner: Uses, handoffs: Handoffs) {
    this.#runner = runner;
    this.#handoffs = handoffs;
  }

  /** With `routine`, the time and the fill are worth saying by themselves once they have moved enough. */
  reply(effects: Effect[], { routine = false, aside = "" } = {}): Reply {
    const refusal = effects.find((effect) => effect.type === "refuse");
    if (refusal) return { refuse: refusal.reason };
    if (effects.some(({ type }) => type === "halt")) return { halt: true };
    const { agent, policy, services } = this.#runner;
    const notices = effects.flatMap((effect) => (effect.type === "say" ? [effect.notice] : []));
    const percent = percentOf(agent, policy);
    const now = { at: Date.now(), band: Math.floor((percent ?? 0) / NEWS.percent) };
    const last = (this.#last ??= now);
    last.band = Math.min(last.band, now.band);
    const isNews = routine && (now.band > last.band || now.at - last.at > NEWS.ms);
    if (!notices.length && !aside && !isNews) return {};
    this.#last = now;
    const heading = `${PREFIX} ${formatTime(now.at)}.${percent ? ` Context ${percent}%.` : ""}`;
    let text = this.#fitted(paragraphs(heading, aside, ...notices.map((notice) => this.#word(notice, percent ?? 0))));
    if (!notices.some(({ kind }) => kind === "messages")) return { context: text };
    const given: Message[] = [];
    for (const message of services.inbox.waiting(agent.name)) {
      const recalled = message.sender === "intent" ? "" : services.recall(message.body);
      const longer = paragraphs(text, envelope(message, services.home.files, recalled));
      if (longer.length > this.#runner.engine.replyLimit) break;
      text = longer;
      given.push(message);
    }
    services.inbox.markOffered(given);
    return { context: text };
  }

  letterRequest(): string {
    const values = this.#handoffs.placeholders();
    const text = template(this.#runner.services, "departing", values);
    const note = String(values.note);
    const unsaid =
      note && !text.includes(note) && `The owner's note for this handoff, which your successor gets too:\n${note}`;
    const open = this.#runner.services.inbox.held(this.#runner.agent.name).filter(({ sender }) => sender === "owner");
    const answer =
      open.length > 0 &&
      `If you can answer message ${open
        .slice(0, 20)
        .map(({ id }) => id)
        .join(", ")}, do so first with \`reply\`.`;
    return paragraphs(this.#trimRequest(), answer, text, unsaid);
  }

  #word(notice: Notice, pct: number): string {
    const { services, agent, policy } = this.#runner;
    switch (notice.kind) {
      case "letter":
        return this.letterRequest();
      case "refusal":
        return `${notice.problem}\nPut that right, then end your turn.`;
      case "continue":
        return keepGoing.trim();
      case "messages":
        return "";
      case "converge": {
        const { handoff, limit } = thresholdsOf(agent, policy);
        const full = handoff < Infinity ? Math.round((100 * handoff) / limit) : "";
        const next = full
          ? `You will be asked for your letter at ${full}%.`
          : "Call `handoff` at the next natural break.";
        return paragraphs(
          // oxlint-disable-next-line unicorn/no-thenable -- `then` is the name of a placeholder
          template(services, "converge", { pct, then: next, full, session: agent.name }),
          this.#trimRequest(),
        );
      }
    }
  }

  #trimRequest(): string {
    const { services, agent, policy } = this.#runner;
    const budget = budgetOf(services.config, thresholdsOf(agent, policy).limit);
    const notes = [
      [workingStatePath(services.home, agent.name), NOTE_SHARES.workingState],
      [join(services.home.kb, "dead-ends.md"), NOTE_SHARES.deadEnds],
    ] as const;
    const requests = notes.flatMap(([file, share]) => {
      const bytes = Math.floor(roomFor({ share }, budget) * 4);
      const size = statSync(file, { throwIfNoEntry: false })?.size ?? 0;
      return size > bytes
        ? [
            `Trim ${file} from ${size} to under ${bytes} bytes, by moving details into topic notes: a successor is given no more.`,
          ]
        : [];
    });
    return requests.join("\n");
  }

  /** An owner's template may be longer than a hook can carry. */
  #fitted(text: string): string {
    const { engine, services } = this.#runner;
    if (text.length <= engine.replyLimit) return text;
    const file = join(services.home.files, `notice-${this.#runner.agent.name}.md`);
    writeAtomic(file, text);
    return `${clip(text, engine.replyLimit / 2)}\n[Read all of this now, in ${file}]`;
  }
}
