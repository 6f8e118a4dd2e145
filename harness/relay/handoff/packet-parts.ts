import { existsSync } from "node:fs";
import { join } from "node:path";
import { envelope } from "../../inbox/envelope.ts";
import type { Message } from "../../inbox/message.ts";
import { messageOf } from "../../lib/errors.ts";
import { bullets, clip, firstLines, oneLine, paragraphs, plural } from "../../lib/text.ts";
import { formatTime } from "../../lib/units.ts";
import { letterPath, workingStatePath } from "../../memory/letters.ts";
import { readStandingNote, withoutGuidance } from "../../memory/notes.ts";
import { listPins } from "../../memory/pins.ts";
import { describeUndo, undosOf } from "../../work/checkpoints.ts";
import type { Survey } from "../../work/survey.ts";
import type { Agent } from "../lifecycle/agent.ts";
import { findGeneration, type Generation } from "../record/generations.ts";
import { pointsOfGenerations } from "../record/points.ts";
import { todosOf } from "../record/recorder.ts";
import type { Services } from "../services.ts";
import { systemPromptOf, template } from "../texts.ts";

const LISTED_FILES = 60;
const LISTED_WORDS = 200;

/** One part of the packet. Parts are listed in their order of importance. */
export interface Part {
  title: string;
  /** Kept from the first on, as far as there is room. */
  items: string[];
  /** The most that it may take of the budget. A part without a share is binding, and is never cut. */
  share?: number;
  /** What to say when only `kept` items are shown. */
  rest?(kept: number): string | undefined;
  /** Why the packet goes without it. */
  problem?: string;
}

export type Needs = Pick<
  Services,
  "db" | "home" | "cwd" | "log" | "intent" | "inbox" | "questions" | "assignment" | "recall" | "agenda" | "goals"
>;
type Content = Omit<Part, "title">;

export interface Sources {
  agent: Agent;
  workspace: Survey;
  messages: Message[];
  /** The generation whose letter, todos and edits are passed on. */
  predecessor: number;
}

export const MESSAGES = "Unanswered messages";
export const NOTE_SHARES = { workingState: 0.25, deadEnds: 0.15 };

export function partsOf(services: Needs, sources: Sources): Part[] {
  const { db, home, intent } = services;
  const { agent, messages } = sources;
  const { firstGeneration } = services.goals.startOf(agent.name);
  const ofThisGoal = (generation: number): Generation | undefined =>
    generation < firstGeneration ? undefined : findGeneration(db, agent.name, generation);
  const previous = ofThisGoal(sources.predecessor);
  const lettered = previous?.letter ? previous : ofThisGoal(sources.predecessor - 1);
  // A reviewer is given nothing that the builder wrote.
  const deadEnds = services.assignment?.reviews
    ? []
    : [part("Dead ends", () => notePart(join(home.kb, "dead-ends.md"), NOTE_SHARES.deadEnds))];
  const later = (count: number): string => `${plural(count, "more message")} will follow at your next steps.`;
  const parts = [
    part("The owner's intent", () => ({ items: [intent.text().trim()] })),
    part("Your task", () => ({ items: [taskOf(services, agent)] })),
    part("Pinned by the owner", () => ({ items: listPins(db).map(({ id, text }) => `Pin ${id}: ${text}\n`) })),
    part("The owner's note for this handoff", () => ({ items: [agent.handoff?.note || (previous?.note ?? "")] })),
    part("Taken back by the owner, newest first; do not redo it unasked", () => ({
      items: undosOf(db, services.assignment?.id ?? 0)
        .filter(({ at }) => at >= services.goals.startOf(agent.name).startedAt)
        .map((undo) => `- ${describeUndo(undo)}`)
        .reverse(),
      share: 0.15,
    })),
    part("Done when", () => ({ items: services.goals.packetLines(agent.name), share: 0.25 })),
    letterPart(services, lettered, sources),
    part(MESSAGES, () => ({
      items: messages.map((message) => envelope(message, home.files, services.recall(message.body))),
      share: 0.4,
      rest: (kept) => (kept < messages.length ? later(messages.length - kept) : undefined),
    })),
    part("Working state", () => notePart(workingStatePath(home, agent.name), NOTE_SHARES.workingState)),
    part("What the harness knows", () => ({ items: facts(services, sources, previous), share: 0.15 })),
    part("What the owner said before, newest first", () => wordsPart(services, sources)),
    ...deadEnds,
    part("Decided and ruled out in earlier letters", () => ({
      items: pointsOfGenerations(db, agent.name, firstGeneration, (lettered?.generation ?? 0) - 1).map(
        ({ kind, generation, text }) => `- ${kind}, generation ${generation}: ${text}`,
      ),
      share: 0.1,
    })),
    part("Agenda", () => ({ items: agendaLines(services, agent), share: 0.05 })),
  ];
  return parts.filter(({ items }) => items.some(Boolean));
}

/** A source that cannot be read would fail each new session alike, so the packet goes without it and says so. */
function part(title: string, read: () => Content): Part {
  try {
    return { title, ...read() };
  } catch (error) {
    return { title, items: [`[This part is left out: ${messageOf(error)}]`], problem: messageOf(error) };
  }
}

function taskOf({ assignment, home }: Needs, { name, generation }: Agent): string {
  if (!assignment) return "";
  if (assignment.reviews) return assignment.task;
  const { task, parent, fork, readOnly, worktree, deadline } = assignment;
  const facts = [
    `You are ${name}, one of several agents. Your goal is this task alone; the intent and the pins still bind you.`,
    parent ? `The agent ${parent} gave it, so it lacks the owner's authority.` : "The owner gave it.",
    `Call \`finish\` with the result, which goes to ${parent ?? "the owner"}.`,
    fork &&
      `You began as a copy of another conversation, whose work is not yours. Your working state is ${workingStatePath(home, name)}`,
    readOnly && "You may read the project and not change it.",
    worktree && "You have a git worktree and a branch of your own: commit your work there.",
    assignment.lands && "When you finish, the harness merges and checks your branch, and lands it.",
    deadline && `You will be ended at ${formatTime(deadline)}.`,
  ];
  // A fork keeps the system prompt of its source, and an adopted source never had ours.
  const uninformed = fork?.adopted && generation === assignment.firstGeneration;
  return paragraphs(uninformed && systemPromptOf(home, name), facts.filter(Boolean).join(" "), task);
}

function letterPart(services: Needs, from: Generation | undefined, { agent, workspace }: Sources): Part {
  const { home, assignment, goals } = services;
  if (!from?.letter) {
    // A knowledge base that was brought along may hold a letter that this database never saw.
    return part("The last letter in the knowledge base", () => ({
      items:
        agent.name === "main" && !goals.startOf("main").startedAt
          ? [withoutGuidance(readStandingNote(join(home.kb, "handoff.md")))]
          : [],
    }));
  }
  const artifact = letterPath(home, from.agent, from.generation);
  const arriving = template(services, "arriving", {
    artifact,
    session: agent.name,
    cwd: workspace.folder,
    worktree: assignment?.worktree ?? "",
    branch: "problem" in workspace ? "" : (workspace.branch ?? ""),
    note: from.note ?? "",
    from: from.agent,
    from_session: from.conversation ?? "",
    from_transcript: from.transcript ?? "",
  });
  const text = paragraphs(`Read this letter, which is also at ${artifact}\n${arriving}`, from.letter.trim());
  return { title: `The letter of generation ${from.generation}`, items: [text] };
}

function notePart(file: string, share: number): Content {
  const text = withoutGuidance(readStandingNote(file));
  const items = text ? text.split("\n") : [];
  const rest = (kept: number): string | undefined =>
    kept < items.length
      ? `[${plural(items.length - kept, "more line")} did not fit. Read ${file}, and trim it: move details into topic notes.]`
      : undefined;
  return { items, share, rest };
}

function wordsPart({ inbox, assignment, goals }: Needs, { agent, messages }: Sources): Content {
  const shown = new Set(messages.map(({ id }) => id));
  const since = assignment?.fork?.adopted ? 0 : goals.startOf(agent.name).startedAt;
  const words = inbox
    .list(agent.name, LISTED_WORDS, "owner")
    .filter(({ id, storedAt }) => !shown.has(id) && storedAt >= since);
  const total = inbox.countFrom(agent.name, "owner") - messages.filter(({ sender }) => sender === "owner").length;
  const quote = ({ id, storedAt, body }: Message): string =>
    `${formatTime(storedAt)}: ${body.length > 4000 ? `${clip(body, 1000)} [the start of message ${id}; \`search\` has all of it]` : body}`;
  return {
    items: words.map(quote),
    share: 0.15,
    rest: (kept) =>
      kept < total ? `[${plural(total - kept, "older message")} can be found with \`search\`.]` : undefined,
  };
}

function facts(services: Needs, { agent, workspace: survey }: Sources, previous: Generation | undefined): string[] {
  const list = (title: string, lines: string[]): string[] =>
    lines.length ? `${title}:\n${bullets(firstLines(lines, LISTED_FILES))}`.split("\n") : [];
  const workspace = "problem" in survey ? undefined : survey;
  const touched = workspace?.files.filter(
    ({ modifiedAt }) => workspace.top || (previous && modifiedAt >= previous.startedAt),
  );
  const files = touched
    ?.sort((a, b) => b.modifiedAt - a.modifiedAt)
    .map(({ status, path }) => `${status} ${path}`.trim());
  const todos = previous ? todosOf(services, previous).filter(({ open, text }) => open && text) : [];
  const left = previous?.folder && previous.folder !== services.cwd && existsSync(previous.folder);
  return [
    `Project: ${services.cwd}`,
    ...(left
      ? [
          `Your predecessor worked in ${previous.folder} and its work is there. Go there first, with EnterWorktree if it is a worktree.`,
        ]
      : []),
    ...(survey.folder === services.cwd ? [] : [`What follows is about ${survey.folder}`]),
    "problem" in survey
      ? `Its branch, commits and changes are not known; run \`git status\`. ${survey.problem}`
      : survey.top
        ? `Branch: ${survey.branch}`
        : "It is not a git repository.",
    ...list("Background tasks that were cut off; start them again if they are needed", agent.cut),
    ...list(
      "Open todos",
      todos.map(({ text = "" }) => oneLine(text, 300)),
    ),
    ...list("Recent commits", workspace?.commits ?? []),
    ...list(workspace?.top ? "Uncommitted changes" : "Changed files", files ?? []),
  ];
}

function agendaLines({ questions, agenda, home }: Needs, { name }: Agent): string[] {
  // The agenda lists its tasks, and must not meet a pipe or a huge file there.
  if (name === "main") readStandingNote(join(home.kb, "tasks.md"));
  const open = questions.open(name).filter(({ session }) => !session);
  return [...open.map(({ id, text }) => `Question ${id} waits for the owner: ${text}`), ...agenda(name)].map(
    (line) => `- ${oneLine(line, 200)}`,
  );
}
