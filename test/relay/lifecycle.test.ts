import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseConfig } from "../../harness/config/load.ts";
import { engine as claudeCode } from "../../harness/engines/claude-code/index.ts";
import { advance } from "../../harness/relay/lifecycle/advance.ts";
import { newAgent, sessionsOf } from "../../harness/relay/lifecycle/agent.ts";
import type { AgentEvent, Effect } from "../../harness/relay/lifecycle/events.ts";
import { policyOf, thresholdsOf } from "../../harness/relay/lifecycle/policy.ts";
import { isStalled } from "../../harness/relay/lifecycle/renewal.ts";
import { judgeStart } from "../../harness/relay/lifecycle/start.ts";
import { shownStateOf } from "../../harness/relay/state.ts";

const policyFor = (yaml = "") => policyOf(parseConfig(yaml, "config.yaml", {}), claudeCode);

/** Stands in for the runner and the processes. Effects wait in a queue, which a crash empties. */
class World {
  agent = newAgent("main");
  now = 1_000_000;
  wakeAt = Infinity;
  unread = false;
  goal = { firstGeneration: 1, startedAt: 0 };
  spent = [];
  unwatched: string | undefined;
  queue: Effect[] = [];
  log: Effect[] = [];
  alive = new Set<string>();
  released = new Set<string>();
  letters = new Set<number>();

  constructor(readonly policy = policyFor()) {
    this.send({ type: "booted", alive: [] });
  }

  send(event: AgentEvent) {
    const before = this.agent;
    const frozen = JSON.stringify(before);
    const { agent, effects, wakeAt } = advance(before, event, this);
    expect(JSON.stringify(before)).toBe(frozen);
    Object.assign(this, { agent: JSON.parse(JSON.stringify(agent)), wakeAt });
    expect([0, 1]).toContain(agent.generation - before.generation);
    if (agent.generation > before.generation) {
      expect(this.letters).toContain(before.generation);
      expect(agent.fill).toMatchObject({ tokens: null, nudged: false });
    }
    if (agent.current?.resumes) expect(agent.current.engine).toBe(agent.fill.engine);
    const isHeard = event.type.endsWith("step") && before.current?.released && before.current.stage !== "ending";
    if (this.unwatched && isHeard) expect(effects.map(({ type }) => type)).toContain("refuse");
    for (const effect of effects) {
      if (effect.type === "say" && effect.notice.kind === "messages") this.unread = false;
      if (effect.type === "say" && effect.notice.kind === "messages") expect(agent.handoff).toBeNull();
      if (effect.type === "wake") expect(!!agent.handoff || (!agent.pause && (!agent.rest || this.unread))).toBe(true);
    }
    this.queue.push(
      ...effects.filter(({ type }) => ["launch", "release", "wake", "end", "write-letter"].includes(type)),
    );
    this.log.push(...effects);
    this.assertNoSilentStall();
    return effects;
  }

  /** The agent rests, or the owner has been told, or something is on its way that will bring the next event. */
  assertNoSilentStall() {
    const { agent } = this;
    const { state } = shownStateOf(agent);
    const atRest =
      ["stopped", "paused", "blocked"].includes(state) ||
      (!!agent.rest && !agent.handoff && !this.unread && state !== "starting");
    const moving = sessionsOf(agent).some(({ stage }) => ["launching", "busy", "ending"].includes(stage));
    expect(
      atRest || moving || this.wakeAt < Infinity || agent.handoff?.letter === "writing",
      JSON.stringify(agent),
    ).toBe(true);
  }

  perform(index = 0) {
    const [effect] = this.queue.splice(index % (this.queue.length || 1), 1);
    if (
      effect?.type === "launch" &&
      sessionsOf(this.agent).some(({ id, stage }) => id === effect.session && stage !== "ending")
    ) {
      this.alive.add(effect.session);
    }
    if (effect?.type === "end") this.exit(effect.session);
    if (effect?.type === "write-letter" && this.agent.handoff?.letter === "writing") this.storeLetter();
    if (effect?.type === "release" && this.alive.has(effect.session)) {
      this.released.add(effect.session);
      expect([...this.alive].filter((id) => this.released.has(id))).toEqual([effect.session]);
      this.send({ type: "released", session: effect.session });
    }
    const prompts = effect?.type === "wake" || (effect?.type === "release" && this.agent.current?.prompted);
    if (prompts && this.alive.has(effect.session) && this.released.has(effect.session)) {
      this.send({ type: "prompt", session: effect.session, from: "relay", finishedTasks: [] });
    }
    expect(this.alive.size).toBeLessThanOrEqual(2);
  }

  exit(session: string) {
    this.alive.delete(session);
    this.send({ type: "exited", session, detail: "" });
  }

  storeLetter() {
    this.letters.add(this.agent.generation);
    this.send({ type: "letter-stored", generation: this.agent.generation });
  }

  wait(ms: number) {
    this.now += ms;
    if (this.now >= this.wakeAt) this.send({ type: "tick" });
  }

  fromCurrent(event: object) {
    const session = this.agent.current?.id ?? "";
    return this.alive.has(session) && this.released.has(session) ? this.send({ ...event, session } as AgentEvent) : [];
  }

  step(tokens: number, window = 1_000_000, started = []) {
    return this.fromCurrent({
      type: "step",
      reading: { tokens, measured: tokens, window, warmUntil: this.now + 300_000 },
      started,
      stopped: [],
    });
  }

  /** Lets every effect happen and every session reach its hold. */
  settle() {
    for (let round = 0; round < 10; round++) {
      while (this.queue.length) this.perform();
      for (const { id, stage } of sessionsOf(this.agent)) {
        if (stage === "launching" && this.alive.has(id)) this.send({ type: "held", session: id });
      }
    }
    return this;
  }
}

const SPENT = { by: "guard", reason: "the budget is spent", budget: "daily" };
const pick = fc.constantFrom;
const refusal = fc.record({ problem: pick("bad"), veto: fc.boolean() });
const task = fc.record({ id: pick("a", "b"), kind: pick("shell", "subagent"), label: pick("task") });
const sessionEvent = fc.oneof(
  fc.record({ type: pick("prompt"), from: pick("relay", "person", "task"), finishedTasks: fc.subarray(["a", "b"]) }),
  fc.record({
    type: pick("turn-end"),
    hooked: fc.boolean(),
    changed: fc.boolean(),
    tasks: fc.array(task, { maxLength: 1 }),
    refusal,
  }),
  fc.record({
    type: pick("rest"),
    rest: pick(
      { kind: "sleep", reason: "why" },
      { kind: "finished", reason: "why" },
      { kind: "finished", reason: "why", pending: true },
    ),
  }),
  fc.record({
    type: pick("api-error"),
    error: fc.record({
      cause: pick("overload", "limit", "login", "cloud-login", "account", "model", "too-long", "rejected"),
      text: pick(""),
      resetsAt: pick(undefined, 5_000_000),
    }),
  }),
  fc.record({ type: pick("subagent-step", "model-chosen"), model: pick("opus", "haiku") }),
  fc.record({ type: pick("compacting"), automatic: fc.boolean(), mayBeEarly: fc.boolean() }),
  fc.record({ type: pick("letter-refused"), refusal }),
  fc.record({ type: pick("stuck"), cause: pick("dialog", "approval", "stall"), detail: pick("") }),
  fc.record({ type: pick("interrupted", "cleared", "leaving", "unanswered", "unstuck"), replied: fc.boolean() }),
  fc.record({ type: pick("found"), fact: pick("no-hooks", "no-tools", "unhooked-steps", "vacant-terminal") }),
);
const ownerEvent = fc.oneof(
  fc.record({ type: pick("stop", "resume", "visit") }),
  fc.record({ type: pick("judged", "reopened", "judge-again"), verdict: pick("verified") }),
  fc.record({ type: pick("pause"), pause: fc.record({ by: pick("owner", "guard"), reason: pick("why") }) }),
  pick({ type: "pause", pause: { by: "guard", reason: "quota", until: 9_000_000, forQuota: true } }),
  fc.record({
    type: pick("handoff"),
    engine: pick(undefined, undefined, "claude-code", "pi"),
    reason: pick("owner", "agent", "budget"),
    model: pick(undefined, "opus", "haiku"),
    note: pick("", "note"),
  }),
);
const move = <Value>(name: string, weight: number, value: fc.Arbitrary<Value>) => ({
  weight,
  arbitrary: fc.tuple(pick(name), value),
});
const moves = fc.array(
  fc.oneof(
    move("perform", 6, fc.nat(3)),
    move("settle", 4, pick(0)),
    move("hold", 2, fc.nat(1)),
    move(
      "step",
      4,
      fc.tuple(
        pick(20_000, 100_000, 145_000, 175_000, 400_000),
        pick(200_000, 1_000_000),
        fc.array(task, { maxLength: 1 }),
      ),
    ),
    move("session", 6, sessionEvent),
    move("owner", 2, ownerEvent),
    move("wait", 2, pick(100, 6000, 61_000, 301_000, 3_600_000)),
    move("kill", 1, fc.nat(1)),
    move("letter", 2, pick(0)),
    move("mail", 1, pick(0)),
    move("goal", 1, pick(0)),
    move(
      "limit",
      1,
      fc.record({ spent: pick([], [], [SPENT]), unwatched: pick(undefined, undefined, "the disk is full") }),
    ),
    move("crash", 1, fc.boolean()),
  ),
  { maxLength: 120, size: "max" },
);

function play(world: World, [name, value]: [string, any]) {
  const session = typeof value === "number" ? sessionsOf(world.agent)[value]?.id : undefined;
  if (name === "perform") world.perform(value);
  if (name === "settle") world.settle();
  if (name === "hold" && world.alive.has(session)) world.send({ type: "held", session });
  if (name === "step") world.step(value[0], value[1], value[2]);
  if (name === "session") world.fromCurrent(value);
  if (name === "owner") world.send(value);
  if (name === "wait") world.wait(value);
  if (name === "kill" && session) world.exit(session);
  if (name === "letter" && world.agent.handoff) world.storeLetter();
  if (name === "mail") Object.assign(world, { unread: true }).send({ type: "tick" });
  if (name === "goal") {
    const { generation, fill, current } = world.agent;
    world.goal = { firstGeneration: generation + Number(fill.begun || !!current), startedAt: ++world.now };
    world.send({ type: "tick" });
  }
  if (name === "limit") Object.assign(world, value).send({ type: "tick" });
  if (name === "crash") {
    world.queue = [];
    if (value) world.alive.clear();
    world.send({ type: "booted", alive: [...world.alive] });
  }
}

test("in any order of events, with a crash between any two, sessions never overlap, no letter is lost, nothing stalls, and work can go on", () => {
  let handoffs = 0;
  fc.assert(
    fc.property(moves, fc.boolean(), pick("", "codex", "codex, pi"), (all, keepGoing, fallback) => {
      const world = new World(
        policyFor(`relay: { keep_going: ${keepGoing} }\nagent: { fallback: [${fallback}], fallback_after: 1m }`),
      );
      for (const each of all) play(world, each);
      handoffs += world.agent.generation - 1;

      // Whatever came before, a message is delivered once the world behaves.
      play(world, ["limit", { spent: [], unwatched: undefined }]);
      play(world, ["crash", false]);
      world.send({ type: "resume" });
      play(world, ["mail", 0]);
      for (let round = 0; world.unread && round < 20; round++) {
        world.settle();
        if (world.agent.current?.stage === "busy") {
          world.fromCurrent({
            type: "turn-end",
            hooked: true,
            changed: true,
            tasks: [],
            refusal: { problem: "none", veto: false },
          });
        }
        if (!world.queue.length && world.wakeAt < Infinity) world.wait(world.wakeAt - world.now);
      }
      expect(world.unread, JSON.stringify(world.agent)).toBe(false);

      world.send({ type: "stop" });
      expect(world.settle().alive.size).toBe(0);
    }),
  );
  expect(handoffs).toBeGreaterThan(100);
});

const said = (effects: Effect[]) => effects.flatMap((effect) => (effect.type === "say" ? effect.notice.kind : []));

test.each([
  [1_000_000, 200_000, 140_000, 170_000],
  [200_000, 167_000, 116_900, 141_950],
])(
  "on a window of %i the limit is %i, with one nudge at %i and the letter request at %i",
  (window, limit, converge, handoff) => {
    const world = new World().settle();
    const steps = [20_000, converge - 1, converge, converge + 1, handoff - 1, handoff, handoff + 1];
    expect(steps.map((tokens) => said(world.step(tokens, window)).join())).toEqual([
      "",
      "",
      "converge",
      "",
      "",
      "letter",
      "",
    ]);
    expect(thresholdsOf(world.agent, world.policy).limit).toBe(limit);
  },
);

test("usage above the believed window corrects the belief, and a threshold in tokens is unaffected", () => {
  const world = new World(policyFor("relay: { limit: 400k, handoff: 300k, converge: off }")).settle();
  world.step(20_000, 200_000);
  expect(said(world.step(230_000, 200_000))).toEqual([]);
  expect(thresholdsOf(world.agent, world.policy)).toMatchObject({ limit: 400_000, handoff: 300_000 });
});

test("a large sleeper is asked for its letter just before its cache runs out, and a small one never", () => {
  for (const [tokens, asked] of [
    [120_000, true],
    [60_000, false],
  ] as const) {
    const world = new World().settle();
    world.step(20_000);
    world.step(tokens);
    world.fromCurrent({ type: "rest", rest: { kind: "sleep", reason: "" } });
    world.fromCurrent({ type: "turn-end", hooked: true, changed: false });
    world.wait(200_000);
    expect(world.agent.handoff).toBeNull();
    world.wait(20_000);
    expect([world.agent.handoff?.reason === "sleep", world.agent.next]).toEqual([asked, null]);
  }
});

test("failures back off up to a ceiling, and never end the run", () => {
  const world = new World();
  const waits = Array.from({ length: 2000 }, () => {
    world.exit(world.agent.current.id);
    const wait = world.agent.current ? 0 : world.wakeAt - world.now;
    world.wait(wait);
    return wait;
  });
  expect([waits.slice(0, 5), waits.at(-1)]).toEqual([[0, 0, 2000, 4000, 8000], 300_000]);
});

const refused = (effects: Effect[]) => effects.some(({ type }) => type === "refuse");

test("a compaction that comes early is refused and the letter is still awaited; a real one is not waited for", () => {
  const world = new World().settle();
  world.step(20_000, 200_000);
  world.step(130_000, 200_000);
  expect([
    refused(world.fromCurrent({ type: "compacting", automatic: true, mayBeEarly: true })),
    world.agent.handoff,
  ]).toEqual([true, null]);
  world.step(144_000, 200_000);
  expect(refused(world.fromCurrent({ type: "compacting", automatic: true, mayBeEarly: true }))).toBe(true);
  expect(world.agent.handoff.letter).toBe("asking");
  world.step(167_000, 200_000);
  world.fromCurrent({ type: "compacting", automatic: true, mayBeEarly: true });
  expect(world.agent.handoff.letter).toBe("writing");
});

test("an engine whose turn ends with a refused compaction hands off at once, however much room is left", () => {
  const world = new World().settle();
  world.step(20_000, 200_000);
  world.fromCurrent({ type: "compacting", automatic: true });
  expect(world.agent.handoff.letter).toBe("writing");
});

test("another's hook that keeps a sleeper's turn going is overruled", () => {
  const world = new World().settle();
  world.fromCurrent({ type: "rest", rest: { kind: "sleep", reason: "" } });
  const endTurn = () =>
    world.fromCurrent({ type: "turn-end", hooked: true, changed: false }).some(({ type }) => type === "halt");
  expect([endTurn(), endTurn()]).toEqual([false, true]);
});

test("a finished agent's session is ended before its goal is judged, and it is finished only with the verdict", () => {
  const world = new World().settle();
  world.step(20_000, 200_000, [{ id: "a", kind: "shell", label: "a server" }]);
  world.fromCurrent({ type: "rest", rest: { kind: "finished", reason: "", pending: true } });
  world.fromCurrent({ type: "turn-end", hooked: true, changed: false });
  world.wait(1000);
  expect([world.settle().alive.size, shownStateOf(world.agent).state]).toEqual([0, "working"]);
  world.send({ type: "judged", verdict: "verified" });
  expect([world.settle().alive.size, shownStateOf(world.agent).state]).toEqual([0, "finished"]);
});

describe("a spent budget", () => {
  const overspent = () => {
    const world = new World().settle();
    world.step(20_000);
    return Object.assign(world, { spent: [SPENT] });
  };

  test("leaves the agent a few steps for its letter, and its subagents none", () => {
    const world = overspent();
    expect(said(world.step(20_000))).toEqual(["letter"]);
    expect(refused(world.fromCurrent({ type: "subagent-step" }))).toBe(true);
    expect([1, 2, 3, 4, 5].filter(() => refused(world.step(20_000)))).toEqual([5]);
  });

  test("is overridden only by a resume of its own pause", () => {
    const world = overspent();
    world.send({ type: "pause", pause: { by: "owner", reason: "" } });
    world.send({ type: "resume" });
    expect(world.agent.pause).toEqual(SPENT);
    world.send({ type: "resume" });
    expect(world.agent.pause).toBeNull();
  });

  test("leaves a finished agent finished, until a message would wake it", () => {
    const world = overspent();
    world.spent = [];
    world.fromCurrent({ type: "rest", rest: { kind: "finished", reason: "" } });
    world.spent = [SPENT];
    world.fromCurrent({ type: "turn-end", hooked: true, changed: false });
    expect(shownStateOf(world.agent).state).toBe("finished");
    expect(Object.assign(world, { unread: true }).send({ type: "tick" })).toEqual([]);
    expect(shownStateOf(world.agent).state).toBe("paused");
  });
});

test.each(["account", "cloud-login", "model"])("a failure of the %s never costs the conversation", (cause) => {
  const world = new World().settle();
  world.step(20_000);
  for (let count = 0; count < 10; count++) world.fromCurrent({ type: "api-error", error: { cause, text: "" } });
  expect(world.agent).toMatchObject({ handoff: null, generation: 1, block: { cause } });
});

test("a limit with no known reset backs off", () => {
  const world = new World().settle();
  world.fromCurrent({ type: "api-error", error: { cause: "limit", text: "Some new wording." } });
  expect([shownStateOf(world.agent).state, world.wakeAt - world.now]).toEqual(["blocked", 30_000]);
});

test("a prompt that never shows is tried by the other route, and then reported", () => {
  const world = new World().settle();
  world.fromCurrent({ type: "turn-end", hooked: false, changed: true });
  world.wait(5000);
  world.wait(5000);
  expect(world.log.flatMap((effect) => (effect.type === "wake" ? effect.attempt : []))).toEqual([0, 1]);
  expect(shownStateOf(world.agent).cause).toBe("unresponsive");
});

describe("a fallback", () => {
  const working = (fallback = "codex, pi") => {
    const world = new World(policyFor(`agent: { fallback: [${fallback}] }`)).settle();
    world.step(20_000);
    return world;
  };
  const failWith = (world: World, cause: string, resetsIn?: number) => {
    world.fromCurrent({ type: "api-error", error: { cause, text: "", resetsAt: resetsIn && world.now + resetsIn } });
    return world.settle().agent.current.engine;
  };
  const handOff = (world: World, more = {}) => {
    world.send({ type: "handoff", reason: "owner", ...more });
    world.storeLetter();
    world.fromCurrent({ type: "turn-end", hooked: true, changed: true });
    return world.settle().agent.current.engine;
  };

  test("is never taken unless it is set, nor for a login or a limit that ends soon", () => {
    expect(failWith(working(""), "limit", 3_600_000)).toBe("claude-code");
    expect(failWith(working(), "limit", 60_000)).toBe("claude-code");
    const world = working();
    failWith(world, "login");
    world.wait(3_600_000);
    expect(world.settle().agent.current.engine).toBe("claude-code");
  });

  test("takes over from an empty account at once", () => {
    expect(failWith(working(), "account")).toBe("codex");
  });

  test("lasts until the first handoff after the reset", () => {
    const world = working();
    expect(failWith(world, "limit", 3_600_000)).toBe("codex");
    expect(handOff(world)).toBe("codex");
    world.wait(3_700_000);
    expect(world.settle().agent).toMatchObject({ fallbackStage: "away", current: { engine: "codex" } });
    expect(handOff(world)).toBe("claude-code");
    expect(world.agent.fallbackStage).toBe("back");
  });

  test("follows an outage once that has lasted", () => {
    const world = working();
    const start = world.now;
    while (failWith(world, "overload") === "claude-code") {
      world.wait(world.wakeAt - world.now);
      if (world.settle().agent.current.engine === "codex") break;
    }
    expect(world.now - start).toBe(600_000);
  });

  test("that is at its limit too gives way to the first engine that resets", () => {
    const world = working("codex");
    failWith(world, "limit", 3_600_000);
    expect(failWith(world, "limit", 36_000_000)).toBe("codex");
    world.wait(world.wakeAt - world.now);
    expect(world.settle().agent).toMatchObject({ block: null, current: { engine: "claude-code" } });
  });

  test("that stops at a dialog gives way to the next", () => {
    const world = working();
    world.fromCurrent({ type: "api-error", error: { cause: "limit", text: "", resetsAt: world.now + 3_600_000 } });
    while (world.queue.length) world.perform();
    world.send({ type: "stuck", session: world.agent.next.id, cause: "dialog", detail: "Trust?" });
    expect(shownStateOf(world.agent).reason).toContain("Codex is waiting at a dialog");
    world.wait(600_000);
    expect(world.settle().agent.current.engine).toBe("pi");
  });

  test("takes the place of a pause for the quota, with a letter from the agent, but not of the owner's", () => {
    const [spared, paused] = [working(), working()];
    spared.send({ type: "pause", pause: { by: "guard", reason: "", until: spared.now + 3_600_000, forQuota: true } });
    expect(said(spared.step(21_000))).toEqual(["letter"]);
    expect(spared.agent).toMatchObject({ pause: null, next: { engine: "codex" } });
    paused.send({ type: "pause", pause: { by: "owner", reason: "" } });
    expect(failWith(paused, "limit", 3_600_000)).toBe("claude-code");
  });

  test("can be made by hand, without waiting for a blocked agent's letter", () => {
    const world = working("");
    failWith(world, "limit", 3_600_000);
    world.send({ type: "handoff", reason: "owner", engine: "pi" });
    expect(world.settle().agent).toMatchObject({ block: null, fallbackStage: null, current: { engine: "pi" } });
  });
});

test("a quota pauses once in each period, so a resume holds until the next", () => {
  const world = new World();
  const reach = (quota, period) => {
    world.send({ type: "quota-reached", quota, period, reason: "", until: world.now + 3_600_000 });
    const paused = !!world.agent.pause?.forQuota;
    world.send({ type: "resume" });
    return paused;
  };
  const pauses = [reach("weekly", "1"), reach("weekly", "1"), reach("5-hour", "1"), reach("weekly", "2")];
  expect(pauses).toEqual([true, false, true, true]);
});

test("silence is reported and then ends the process, but a long call is only reported", () => {
  const policy = policyFor();
  const reports = (inCall) => [0.5, 2, 13].map((times) => isStalled(policy, times * policy.stallMs, inCall));
  expect([reports(false), reports(true)]).toEqual([
    [false, true, true],
    [false, false, true],
  ]);
  const stages = (inCall) => {
    const world = new World().settle();
    world.fromCurrent({ type: "stuck", cause: "stall", detail: "", silentSince: inCall ? undefined : world.now });
    return [2, 1, 20].map((times) => (world.wait(times * policy.stallMs), world.agent.current.stage));
  };
  expect([stages(false), stages(true)]).toEqual([
    ["busy", "ending", "ending"],
    ["busy", "busy", "busy"],
  ]);
});

test("a slow start with a blank screen is no dialog, and its late alert ends when the session comes up", () => {
  const causes = (seen) => [1, 60, 200].map((seconds) => judgeStart(seconds * 1000, seen));
  expect(["blank", "other", "dialog"].map(causes)).toEqual([
    [undefined, undefined, "start"],
    [undefined, "dialog", "dialog"],
    ["dialog", "dialog", "dialog"],
  ]);
  const world = new World();
  world.send({ type: "stuck", session: "main-1", cause: "start", detail: "" });
  expect(shownStateOf(world.agent).state).toBe("blocked");
  world.send({ type: "held", session: "main-1" });
  expect(world.agent.block).toBeNull();
});

test("steps that no hook hears end the process only when the agent is paused", () => {
  const world = new World().settle();
  expect(world.fromCurrent({ type: "found", fact: "unhooked-steps" })).toEqual([]);
  world.send({ type: "pause", pause: { by: "owner", reason: "" } });
  expect(world.fromCurrent({ type: "found", fact: "unhooked-steps" })).toMatchObject([{ type: "end" }]);
});

test("a turn that ended for want of a daemon answers nothing, and is taken up again", () => {
  const world = new World().settle();
  world.fromCurrent({ type: "rest", rest: { kind: "sleep", reason: "" } });
  expect(world.fromCurrent({ type: "unanswered" })).toMatchObject([{ type: "wake" }]);
});

test("a prompt whose reply the last daemon never gave is let through when it asks again", () => {
  const world = new World().settle();
  world.send({ type: "booted", alive: [...world.alive] });
  const refusals = () =>
    world.fromCurrent({ type: "prompt", from: "relay", finishedTasks: [] }).filter(({ type }) => type === "refuse");
  expect([refusals().length, refusals().length]).toEqual([0, 1]);
});

test.each([true, false])("a spent budget buys five requests for the letter (seen before the step: %s)", (early) => {
  const world = new World().settle();
  world.step(20_000);
  world.spent = [SPENT];
  if (early) world.send({ type: "tick" });
  const goesOn = () => !world.step(20_000).some(({ type }) => type === "refuse");
  expect(Array.from({ length: 6 }, goesOn)).toEqual([true, true, true, true, true, false]);
});
