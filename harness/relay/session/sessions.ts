import { createHash, randomUUID } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { engineNamed } from "../../engines/index.ts";
import type { Home } from "../../home/layout.ts";
import { newToken } from "../../home/secrets.ts";
import { writeAtomic } from "../../lib/files.ts";
import { endMarked, holdTerminal, isAlive, markedWith, terminate } from "../../lib/processes.ts";
import { latch } from "../../lib/waiting.ts";
import { workingStatePath } from "../../memory/letters.ts";
import { writeLaunchScript } from "../../tmux/script.ts";
import type { Pane } from "../../tmux/tmux.ts";
import { confine } from "../confinement/confinement.ts";
import { hookCount } from "../handoff/packet.ts";
import { sessionsOf } from "../lifecycle/agent.ts";
import { findGeneration } from "../record/generations.ts";
import type { SessionRow } from "../record/session-rows.ts";
import { closeSessionRow, openSessions, saveSession } from "../record/session-rows.ts";
import { systemPromptOf } from "../texts.ts";
import type { LaunchChoices } from "./launch-choices.ts";
import { launchChoices } from "./launch-choices.ts";
import type { LiveSession, RunnerWith } from "./live.ts";
import { Meter } from "./meter.ts";

type Uses = RunnerWith<
  "db" | "url" | "tmux" | "home" | "root" | "cwd" | "tools" | "assignment" | "report" | "config" | "goals" | "alerts"
>;

/** In a session's folder once it has listed our tools. */
const LISTED = "tools-listed";

export function groupOf(agent: string): string {
  return `agent-${agent}`;
}

/** The processes and panes of one agent. This is the only place that starts or ends a session. */
export class Sessions {
  readonly #runner: Uses;
  readonly #live = new Map<string, LiveSession>();
  /** Set once a session has worked without its hooks arriving. */
  withoutHttpHooks = false;

  constructor(runner: Uses) {
    this.#runner = runner;
  }

  get(id: string | undefined): LiveSession | undefined {
    return id === undefined ? undefined : this.#live.get(id);
  }

  all(): LiveSession[] {
    return [...this.#live.values()];
  }

  /** Takes over the sessions that an earlier daemon left, running or not. */
  adopt(panes: Pane[]): LiveSession[] {
    const rows = openSessions(this.#runner.services.db, this.#runner.agent.name);
    return rows.map((row) => {
      const live = this.#track(row);
      const pane = panes.find(({ group, name }) => group === groupOf(row.agent) && name === row.id);
      if (pane) this.#attach(live, pane);
      if (!this.mayLackTools(live)) live.toolsListed.open(0);
      return live;
    });
  }

  /** An engine that found no daemon when it started does not look for our tools again. */
  mayLackTools({ folder }: LiveSession): boolean {
    return !existsSync(join(folder, LISTED)) && !existsSync(join(folder, "released"));
  }

  launch(id: string): LiveSession {
    const { services, agent } = this.#runner;
    const session = sessionsOf(agent).find((each) => each.id === id);
    const generation = agent.generation + (session === agent.next ? 1 : 0);
    const earlier = session?.resumes ? findGeneration(services.db, agent.name, generation) : undefined;
    const conversation = earlier?.conversation ?? randomUUID();
    const transcript = earlier?.transcript ?? null;
    const row = { id, agent: agent.name, generation, token: newToken(), url: services.url, conversation, transcript };
    const live = this.#track({ ...row, startedAt: Date.now() });
    live.opened = this.#open(live, launchChoices(this.#runner, live, session, !!earlier?.conversation));
    return live;
  }

  /** Resolves when the process is gone. */
  async terminate(live: LiveSession): Promise<void> {
    await live.opened.catch(() => undefined);
    if (this.isRunning(live) && live.pane) await terminate(live.pane.pid);
  }

  isRunning({ pane }: LiveSession): boolean {
    return !!pane && !pane.dead && isAlive(pane.pid);
  }

  /** Resolves when nothing is left of the sessions that have exited. The lifecycle hears of an exit before that. */
  async endStrays(): Promise<void> {
    const exited = this.all().filter(({ closing }) => closing !== undefined);
    await Promise.all(exited.map((live) => endMarked(markOf(live))));
  }

  /** Ends what the session left running, and forgets it. */
  async dispose(live: LiveSession): Promise<void> {
    const { db } = this.#runner.services;
    await endMarked(markOf(live));
    await this.tidy();
    live.letGo();
    this.#live.delete(live.id);
    rmSync(live.folder, { recursive: true, force: true });
    closeSessionRow(db, live.id);
  }

  /** Shows the pane that matters and closes dead ones. A person's last pane stays, so that they stay attached. */
  async tidy(): Promise<void> {
    const { tmux } = this.#runner.services;
    await Promise.allSettled(this.all().map(({ opened }) => opened));
    const panes = (await tmux.panes()).filter(({ group }) => group === groupOf(this.#runner.agent.name));
    const wanted = new Set(sessionsOf(this.#runner.agent).map(({ id }) => id));
    // A pane of an agent's that no session claims is a person's, unless it is dead or has a name of ours.
    const ours = ({ name, dead }: Pane): boolean => dead || !!this.get(name)?.closing;
    const stale = panes.filter((pane) => !wanted.has(pane.name) && ours(pane));
    if (stale.length === panes.length && stale[0]?.attached) stale.pop();
    await this.show();
    for (const { id } of stale) await tmux.close(id);
  }

  /** The current session, or the successor while that needs a person. */
  shown(): LiveSession | undefined {
    const { current, next, block } = this.#runner.agent;
    return this.get((next?.stage === "launching" && block?.cause === "dialog" ? next : current)?.id);
  }

  async show(): Promise<void> {
    const pane = this.shown()?.pane;
    if (pane) await this.#runner.services.tmux.show(pane.id);
  }

  async #open(live: LiveSession, options: LaunchChoices): Promise<void> {
    const { services } = this.#runner;
    const { db, home, tmux, root, cwd, tools } = services;
    const { id, agent, generation, token, url, conversation, folder, engine } = live;
    saveSession(db, live);
    rmSync(folder, { recursive: true, force: true });
    const parts = hookCount(options.config, engine);
    const systemPrompt = systemPromptOf(home, agent, options.config.agent.sandbox);
    const readOnly = !!services.assignment?.readOnly;
    const hidden = services.assignment?.reviews ? wordsOf(home, services.assignment.reviews) : [];
    const name = `${agent}-${generation}`;
    const program = engine.prepare({
      home,
      root,
      folder,
      cwd,
      name,
      conversation,
      systemPrompt,
      url,
      token,
      tools,
      parts,
      readOnly,
      hidden,
      withoutHttpHooks: this.withoutHttpHooks,
      ...options,
    });
    const identity = {
      RELAYGENT_HOME: home.root,
      RELAYGENT_AGENT: agent,
      RELAYGENT_GENERATION: String(generation),
      RELAYGENT_SESSION: conversation,
      RELAYGENT_TOKEN: token,
      ...markedWith(markOf(live)),
    };
    writeAtomic(join(folder, "parts"), String(parts));
    const { argv } = await confine(services, {
      argv: program.argv,
      cwd,
      session: { engine, folder, hidden, readOnly },
    });
    writeLaunchScript(join(folder, "launch.sh"), { ...program, argv, env: { ...program.env, ...identity } });
    this.#attach(live, await tmux.open(groupOf(agent), id, join(folder, "launch.sh")));
  }

  #attach(live: LiveSession, pane: Pane): void {
    live.pane = pane;
    if (!pane.dead) live.letGo = holdTerminal(pane.tty);
  }

  #track(row: SessionRow): LiveSession {
    const { home } = this.#runner.services;
    const session = sessionsOf(this.#runner.agent).find(({ id }) => id === row.id);
    const engine = session ? engineNamed(session.engine) : this.#runner.engine;
    const now = Date.now();
    const live: LiveSession = {
      ...row,
      engine,
      folder: join(home.run, "sessions", row.id),
      pane: undefined,
      opened: Promise.resolve(),
      letGo: () => undefined,
      parts: latch(),
      toolsListed: latch(),
      meter: new Meter(engine),
      lastHookAt: now,
      lastGrowthAt: now,
      lastReplyAt: 0,
      lastSaid: "",
      subagents: new Set(),
      openCalls: new Map(),
    };
    live.toolsListed.promise
      .then((at) => at && !live.closing && writeAtomic(join(live.folder, LISTED), ""))
      .catch(this.#runner.services.report);
    this.#live.set(row.id, live);
    return live;
  }
}

/** The last lines of a pane, as the reason for a block or a failure. */
export async function lastLines({ services }: RunnerWith<"tmux">, { pane }: LiveSession): Promise<string> {
  const screen = pane && (await services.tmux.screen(pane.id, 10).catch(() => undefined));
  const lines = (screen?.text ?? "").split("\n").filter((line) => line.trim() && !/^[─╌]+$/.test(line));
  return lines.slice(-25).join("\n");
}

/** Unique across homes, because it is made from the session's token. */
export function markOf({ token }: LiveSession): string {
  return createHash("sha256").update(token).digest("hex").slice(0, 20);
}

/** Where an agent's own account of its work is kept. */
function wordsOf(home: Home, agent: string): string[] {
  const notes = ["handoff.md", "dead-ends.md"].map((name) => join(home.kb, name));
  return [...notes, join(home.letters, agent), workingStatePath(home, agent), join(home.files, "packets", agent)];
}
