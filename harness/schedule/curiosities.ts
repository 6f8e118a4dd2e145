import { join } from "node:path";
import { readText } from "../lib/files.ts";
import { parseDuration } from "../lib/units.ts";
import type { Runner } from "../relay/runner.ts";

/** With `schedule.curiosities` set, offers the open questions to an agent that has been idle for that long. */
export function offerCuriosities(runner: Runner): void {
  const { services } = runner;
  let timer: NodeJS.Timeout | undefined;
  runner.on("change", () => {
    clearTimeout(timer);
    const { name, rest, pause, current } = runner.agent;
    if (!rest || rest.kind === "person" || pause || current?.stage === "busy") return;
    const idleMs = parseDuration(services.config.schedule.curiosities);
    if (!idleMs) return;
    timer = setTimeout(
      () => {
        const file = join(services.home.kb, "curiosities.md");
        if (!/^\s*([-*+]|\d+\.) (?!\[[xX]\])\S/m.test(readText(file)?.replace(/<!--.*?-->/gs, "") ?? "")) return;
        const body = `You have been idle. Explore one open item of ${file}, note what you find, tick it, and go back to rest.`;
        services.inbox.post({ agent: name, sender: "relay", body, key: `curiosity:${name}:${rest.since}` });
      },
      rest.since + idleMs - Date.now(),
    );
  });
}
