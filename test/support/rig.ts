import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { stringify } from "yaml";
import { type ModelRequest, type Reply, type Script, serveModel } from "../../harness/demo/model.ts";
import { createSandbox } from "../../harness/demo/sandbox.ts";
import { letterWanted, tool, writeLetter } from "../../harness/demo/worker.ts";
import { signal, withVariable } from "../../harness/lib/processes.ts";
import { socketPath } from "../../harness/tmux/socket.ts";
import { OTHER_APIS, setUpOtherEngines } from "./engines/accounts.ts";
import { until } from "./wait.ts";

export const ROOT = process.cwd();
export const CLAUDE = join(ROOT, "node_modules/.bin/claude");

export const bash = (command: string, more = {}): Reply => ({ tools: [tool("Bash", { command, ...more })] });
export const call = (name: string, input = {}): Reply => ({ tools: [tool(name, input)] });

type Move = Reply | ((request: ModelRequest) => Reply | Promise<Reply>);

export interface RigOptions {
  config?: Record<string, any>;
  /** Asked first; where it gives nothing, the queued moves are played, and then the agent behaves and sleeps. */
  script?: (request: ModelRequest) => Reply | undefined | Promise<Reply | undefined>;
  env?: Record<string, string | undefined>;
  prefix?: string;
  trusted?: boolean;
  bin?: string;
  /** A command that runs the CLI, and so all that it starts, as someone else. */
  through?: string[];
}

export type Rig = Awaited<ReturnType<typeof createRig>>;

/** A scratch user with the real agent CLIs, real tmux and a scripted model. */
export async function createRig(options: RigOptions = {}) {
  const moves: Move[] = [];
  const ending = new Set<string>();
  const sizes = new Map<string, number>();
  const behave = (request: ModelRequest): Reply => {
    const letter = letterWanted(request);
    if (!letter && ending.delete(request.session)) return { text: `Answer ${model.requests.length}.` };
    ending.add(request.session);
    return letter ? { tools: [writeLetter(letter, "Carry on.")] } : call("sleep", { reason: "nothing to do" });
  };
  const script: Script = async (request) => {
    let reply = await options.script?.(request);
    if (!reply && request.subagent) return { text: "Subagent done." };
    const move = reply ? undefined : moves.shift();
    if ((reply || move) && !request.subagent) ending.delete(request.session);
    reply ??= typeof move === "function" ? await move(request) : (move ?? behave(request));
    if (reply.tokens && !request.subagent) sizes.set(request.session, reply.tokens);
    return { tokens: sizes.get(request.session), ...reply };
  };
  const model = await serveModel(script, OTHER_APIS);
  const box = createSandbox({ modelUrl: model.url, claude: CLAUDE, prefix: options.prefix, trusted: options.trusted });
  const offline = setUpOtherEngines(box.env.HOME, model.url, options.trusted === false ? [] : [box.project]);
  for (const name of ["codex", "opencode", "pi"]) {
    symlinkSync(join(ROOT, "node_modules/.bin", name), join(box.root, "bin", name));
  }
  const env: Record<string, any> = { ...box.env, ...offline, ...options.env };
  const write = (path: string, content: string | Buffer, mode?: number) => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode });
    return path;
  };
  const { agent, ...rest } = options.config ?? {};
  const config = {
    daemon: { port: 0 },
    irc: { port: 0 },
    ...rest,
    agent: { permission_mode: "dontAsk", allow: ["Bash", "Write", "Edit"], ...agent },
  };
  write(join(box.home, "config.yaml"), stringify(config));

  const [runner, ...words] = [...(options.through ?? []), process.execPath];
  const rig = {
    ...box,
    env,
    model,
    write,
    kb: join(box.home, "kb"),
    bin: options.bin ?? join(ROOT, "bin/relaygent"),
    read: (path: string) => readFileSync(path, "utf8"),
    play: (...more: Move[]) => void moves.push(...more),
    run: (args: string[], more: { input?: string; cwd?: string; env?: object } = {}) =>
      execa(runner, [...words, rig.bin, ...args], {
        cwd: box.project,
        input: "",
        ...more,
        env: { ...env, ...more.env },
        extendEnv: false,
        reject: false,
      }),
    /** Runs a command that must succeed, and returns what it printed. */
    async cli(...args: string[]) {
      const { stdout, stderr, exitCode } = await rig.run(args);
      if (exitCode !== 0) {
        throw new Error(`relaygent ${args.join(" ").slice(0, 200)} exited with ${exitCode}: ${stderr}\n${stdout}`);
      }
      return stdout;
    },
    json: async (...args: string[]) => JSON.parse(await rig.cli(...args, "--json")),
    start: (goal = "Test the relay.") => rig.cli("start", "--goal", goal),
    daemon: () => JSON.parse(rig.read(join(box.home, "run/daemon.json"))) as { pid: number; url: string },
    token: () => rig.read(join(box.home, "token")).trim(),
    async api(verb: string, input = {}): Promise<any> {
      const headers = { authorization: `Bearer ${rig.token()}` };
      const response = await fetch(`${rig.daemon().url}/api/${verb}`, {
        method: "POST",
        headers,
        body: JSON.stringify(input),
      });
      if (!response.ok) throw new Error(await response.text());
      return response.json();
    },
    agent: async () => (await rig.api("status").catch(() => undefined))?.agents[0],
    alerts: async (): Promise<string[]> => (await rig.api("status")).alerts.map(({ text }: any) => text),
    alert: (pattern: RegExp) =>
      rig.explained(
        until(
          async () => (await rig.alerts().catch(() => [])).find((text) => pattern.test(text)),
          `an alert ${pattern}`,
        ),
      ),
    reach: (state: string, generation?: number, timeoutMs?: number) =>
      rig.explained(
        until(
          async () => {
            const isThere = (now) => now?.state === state && now.generation === (generation ?? now.generation) && now;
            let now = await rig.agent();
            for (let changes = 0; now && !isThere(now) && changes < 5; changes++) {
              const seen = { state: now.state, cause: now.cause, generation: now.generation, timeoutMs: 1000 };
              now = await rig.api("watch", seen).catch(() => undefined);
            }
            return isThere(now);
          },
          `${state} ${generation ?? ""}`,
          timeoutMs,
        ),
      ),
    /** The first request that brings the model this text. */
    heard: (text: string | RegExp, from = 0) =>
      rig.explained(
        until(
          () =>
            model.requests
              .slice(from)
              .find(({ news }) => (typeof text === "string" ? news.includes(text) : text.test(news))),
          `the model to hear ${text}`,
        ),
      ),
    timesHeard: (text: string) => model.requests.filter(({ news }) => news.includes(text)).length,
    firstRequestOf: (generation: number) => rig.heard(new RegExp(`Arrival packet for main, generation ${generation},`)),
    async asleep(goal?: string) {
      await rig.start(goal);
      return rig.reach("asleep");
    },
    async handOff(...args: string[]) {
      const { generation } = await rig.json("handoff", ...args);
      const request = await rig.firstRequestOf(generation + 1);
      await rig.reach("asleep", generation + 1);
      return request;
    },
    /** The daemon can still read, and none of its writes succeeds. Linux only. */
    fillDisk: () => execa("prlimit", [`--pid=${rig.daemon().pid}`, "--fsize=0:"]),
    freeDisk: () => execa("prlimit", [`--pid=${rig.daemon().pid}`, "--fsize=unlimited:"]),
    hook(name: string, body: string) {
      chmodSync(write(join(box.home, "hooks", name), `#!/bin/sh\n${body}\n`), 0o755);
    },
    git: (cwd: string, ...args: string[]) =>
      execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@localhost", ...args], {
        cwd,
        env,
        encoding: "utf8",
        stdio: "pipe",
        maxBuffer: 1 << 28,
      }).trim(),
    tmux: (...args: string[]) =>
      execFileSync("tmux", ["-u", "-S", socketPath(join(box.home, "run")), ...args], {
        env,
        encoding: "utf8",
        stdio: "pipe",
      }).trimEnd(),
    panes: () => rig.tmux("list-panes", "-a", "-F", "#{session_name}").split("\n").sort(),
    screen: () => rig.tmux("capture-pane", "-p", "-t", "=agent-main:"),
    keys: (...keys: string[]) => rig.tmux("send-keys", "-t", "=agent-main:", ...keys),
    async type(text: string) {
      rig.keys("-l", text);
      await until(() => rig.screen().includes(text));
      rig.keys("Enter");
    },
    /** Every process that has this rig's scratch HOME, which are those that it started. */
    processes: () => withVariable(`HOME=${box.env.HOME}`),
    async explained<Value>(waiting: Promise<Value>) {
      try {
        return await waiting;
      } catch (error) {
        const log = join(box.home, "logs/daemon.log");
        const last = model.requests.slice(-3).map(({ news }) => news.slice(-500));
        const facts = [
          JSON.stringify(await rig.agent()),
          (await rig.api("peek").catch(() => ({}))).screen?.replace(/\n+/g, "\n"),
          existsSync(log) && rig.read(log).slice(-2500),
          ...last,
        ];
        throw new Error([(error as Error).message, ...facts].join("\n-----\n"));
      }
    },
    /** Failures that the daemon had no caller to tell. */
    errors: () => {
      const log = join(box.home, "logs/daemon.log");
      return existsSync(log)
        ? rig
            .read(log)
            .split("\n")
            .filter((line) => line.includes('"level":"error"'))
        : [];
    },
    async dispose() {
      await rig.run(["stop"]);
      for (const pid of await rig.processes()) signal(pid, "SIGKILL");
      model.close();
      box.remove();
    },
  };
  return rig;
}
