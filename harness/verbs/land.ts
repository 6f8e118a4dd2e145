import { standingText } from "../goal/landing/wording.ts";
import { forbidden, RelayError } from "../lib/errors.ts";
import { isInside } from "../lib/files.ts";
import { listenUntil, orAfter } from "../lib/waiting.ts";
import { giveMainWorktree } from "../work/main-worktree.ts";
import { descendsFromCaller, runnerFor } from "./callers.ts";
import { agentName } from "./inputs.ts";
import { type Call, verb } from "./verb.ts";

/** After this, the caller is told that it is still queued. */
const WAIT_MS = 2 * 3_600_000;

export const land = verb({
  summary:
    "Land your branch, or that of an agent you spawned, on the branch that it came from, if the checks pass there.",
  input: { agent: agentName() },
  for: "both",
  at: "agent",
  tool: "deferred",
  writes: true,
  readsRecord: true,
  async run(call: Call<"landings" | "inbox">, { agent }) {
    const { caller, landings, inbox } = call;
    const runner = runnerFor(call, agent);
    const asker = caller.role === "agent" ? caller.runner : undefined;
    if (asker && asker !== runner && !descendsFromCaller(call, runner)) {
      throw forbidden("An agent may land only its own work, and that of those that it spawned.");
    }
    const done = new AbortController();
    const leave = AbortSignal.any([orAfter(call.cancel, WAIT_MS), done.signal]);
    // A message from the owner never waits for a check.
    listenUntil(done.signal)(inbox, "unread", (name: string) => {
      if (name === asker?.agent.name && [...inbox.waiting(name)].some(({ sender }) => sender === "owner")) done.abort();
    });
    const request = (): ReturnType<typeof landings.land> => landings.land(runner, asker ?? "owner", leave);
    const landing = await (asker ? asker.holds.during(request) : request()).finally(() => done.abort());
    const { state, target, passed } = landing;
    const isLanded = state === "landed";
    return {
      agent: runner.agent.name,
      state,
      target,
      commit: (isLanded && passed?.commit) || null,
      checks: isLanded ? (passed?.checks ?? 0) : null,
      text: standingText(runner.agent.name, landing),
    };
  },
  say: ({ text, state }) => (state === "returned" ? (text.split("\n", 1)[0] ?? "") : text),
});

export const useWorktree = verb({
  summary: "Give main a worktree and a branch of its own, from its next start on",
  input: {},
  for: "owner",
  async run(call: Call<"home" | "secrets" | "cwd" | "daemon" | "inbox" | "root" | "url" | "alerts" | "goals">) {
    if (call.daemon) throw new RelayError("The relay is running, so main cannot move.", "Run `relaygent stop` first.");
    const worktree = await giveMainWorktree(call);
    if (runnerFor(call).agent.launches && !isInside(worktree.path, call.cwd)) {
      const body = `You now work in ${worktree.path}, on the branch ${worktree.branch}. ${call.cwd} is the owner's: change nothing there. What was uncommitted there has not come along.`;
      call.inbox.post({ agent: "main", sender: "relay", body, quiet: true });
    }
    return worktree;
  },
});
