import type { Effect } from "../lifecycle/events.ts";
import { PREFIX } from "../texts.ts";
import type { LiveSession, RunnerWith } from "./live.ts";

/** Both routes have failed by then, and the owner has been told what is on the screen. */
const CLOSE_MENU_AT_ATTEMPT = 3;

/**
 * Gives an idle session one fixed line; what is new follows as the context of that prompt. The line is pasted only
 * into an empty prompt that nobody can be typing in. Otherwise it goes through the session's inbox socket, as it does
 * first for untrusted messages: the model is told that what comes that way is not from its user.
 */
export async function wake(
  runner: RunnerWith<"tmux" | "log" | "inbox" | "config" | "cwd">,
  live: LiveSession,
  { attempt, afterLimit }: Extract<Effect, { type: "wake" }>,
): Promise<void> {
  const { tmux, log, inbox, config, cwd } = runner.services;
  await live.parts.promise;
  const { pane, id, engine } = live;
  if (!pane) return;
  // The socket drops a line that it has had before.
  const line = `${PREFIX} Go on; anything new is attached. (${Date.now().toString(36)})`;
  const isWanted = (): boolean => runner.agent.current?.id === id && runner.agent.current.stage === "waking";
  // A subagent could open a dialog between the look and the key.
  const isAlone = (): boolean => !runner.agent.current?.tasks.some(({ kind }) => kind === "subagent");
  const isQuiet = (): boolean => isAlone() && engine.presence(pane.pid, live) !== "waiting";
  const untrusted = !afterLimit && !engine.postDelayMs && inbox.isAllUntrusted(live.agent);
  const post = (): Promise<void> =>
    engine
      .post(pane.pid, line, { ...live, config, cwd })
      .catch((error: unknown) => log.warn(`${id} could not be woken: ${String(error)}`));
  if (untrusted && attempt % 2 === 0) return isWanted() ? post() : undefined;
  const mayPaste = (untrusted || attempt % 2 === 0) && !afterLimit;
  const { screen, submitted } = await tmux.submitIf(
    pane.id,
    line,
    (seen) => mayPaste && isWanted() && !seen.inUse && engine.look(seen) === "empty-prompt" && isQuiet(),
  );
  if (submitted || !screen || !isWanted()) return;
  if (afterLimit && !screen.inUse && engine.look(screen) !== "draft") {
    runner.dispatch({ type: "found", session: id, fact: "vacant-terminal" });
    if (!isWanted()) return;
  }
  const isCovered = ["dialog", "other"].includes(engine.look(screen));
  if (attempt >= CLOSE_MENU_AT_ATTEMPT && isCovered && !screen.inUse && isAlone()) {
    // Someone left a menu open and went away.
    await tmux.press(pane.id, "Escape");
  }
  await post();
}
