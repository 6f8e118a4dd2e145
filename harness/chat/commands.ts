import { bullets, oneLine, paragraphs } from "../lib/text.ts";
import { VERBS, type VerbName } from "../verbs/index.ts";
import { nameOf } from "./access.ts";
import { isDirect } from "./adapter.ts";
import type { Command } from "./grammar.ts";
import { plain } from "./markdown/render.ts";
import type { Addressed } from "./messages.ts";
import type { Needs } from "./parts.ts";
import { startAgentThread, type ThreadNeeds } from "./threads.ts";
import { agentView, alertsView, healthView, sessionsView, stateView, usageView } from "./views.ts";

export type CommandNeeds = ThreadNeeds & Needs<"places" | "callVerb" | "reportView">;

/** Each form with its verb, whose summary explains it, or with words of its own. */
const HELP: [form: string, what: VerbName | { text: string }][] = [
  ["status", "status"],
  ["/sessions", "list"],
  ["spawn: topic", "spawn"],
  ["kill: name", "kill"],
  ["pause", "pause"],
  ["resume", "resume"],
  ["handoff [model][: note]", "handoff"],
  ["listen, unlisten", { text: "Whether this thread needs no mention" }],
  ["watch [URL] [+green], unwatch, watches", "watch_pr"],
  ["pin: text, pins, unpin N", "pin"],
  ["approve N, deny N[: reason], answer N: text", { text: "Do what a question's buttons do" }],
  ["report [2d]", "report"],
  ["usage [2d]", "usage"],
  ["health", { text: "Show the bridges and the open alerts" }],
];

/** Carries out the owner's command, and returns the answer. In an agent's thread it is about that agent. */
export async function runCommand(parts: CommandNeeds, entry: Addressed, command: Command): Promise<string> {
  const { callVerb } = parts;
  const agent = ("agent" in command && command.agent) || entry.agent;
  switch (command.name) {
    case "spawn": {
      // With the key, a daemon that is killed meanwhile starts no second one.
      const key = `${nameOf(entry, entry.id)} ${entry.at}`;
      const { name } = await callVerb("spawn", { prompt: command.text, key });
      startAgentThread(parts, entry, name, entry.thread || entry.message?.unseen ? undefined : entry.id);
      return entry.thread ? `Started **${plain(name)}**, in a thread of its own.` : "";
    }
    case "kill": {
      const own = parts.agentThreads.ofAgent(entry.platform, agent);
      const { name, branch } = await callVerb("kill", { agent });
      const toldHere = own?.chat === entry.chat && own.thread === entry.thread;
      const kept = branch && `Its work stays on the branch \`${branch}\`.`;
      return paragraphs(!toldHere && `Ended **${plain(name)}**.`, kept);
    }
    case "sessions":
      return sessionsView(await callVerb("list", {}));
    case "status": {
      const status = await callVerb("status", { all: true });
      const one = status.agents.find(({ name }) => name === agent);
      if (!one) return `There is no agent named ${plain(agent)}.`;
      const others = agent === "main" ? status.agents.filter((each) => each !== one) : [];
      return paragraphs(agentView(one), sessionsView(others), alertsView(status));
    }
    case "pause":
    case "resume":
      return stateView(await callVerb(command.name, { agent }));
    case "handoff": {
      const { notice, note } = await callVerb("handoff", { agent, model: command.model, note: command.note });
      return paragraphs(notice, note && `Note to pass on: ${note}`);
    }
    case "listen":
    case "unlisten":
      if (isDirect(entry.chat)) return "A direct message never needs a mention.";
      parts.places.set(entry, "listens", Number(command.name === "listen"));
      return `A message in this ${entry.thread ? "thread" : "channel"} now needs ${command.name === "listen" ? "no" : "a"} mention.`;
    case "watch": {
      const { url, green } = await callVerb("watch_pr", { agent, url: command.url, green: command.green });
      return `${plain(agent)} watches ${url}${green ? ", and you are told when CI is green" : ""}.`;
    }
    case "unwatch":
      return `${(await callVerb("unwatch", { agent, url: command.url })).url} is no longer watched.`;
    case "watches": {
      const all = await callVerb("watches", {});
      const lines = all.map((each) => `${plain(each.agent)}: ${each.url}${each.green ? " 🟢" : ""}`);
      return bullets(lines) || "Nothing is watched.";
    }
    case "pin":
      return `Pinned as ${(await callVerb("pin", { text: command.text })).id}, for every session.`;
    case "pins":
      return bullets((await callVerb("pins", {})).map(({ id, text }) => `${id}: ${text}`)) || "Nothing is pinned.";
    case "unpin":
      return `Unpinned: ${oneLine(parts.secrets.mask((await callVerb("unpin", { id: command.id })).text))}`;
    case "approve":
    case "deny":
    case "answer": {
      const { name, id, text } = command;
      const input = { approve: { id }, deny: { id, reason: text }, answer: { id, text } }[name];
      return `Question ${id} is ${(await callVerb(name, input)).outcome}.`;
    }
    case "report":
      return parts.reportView(
        await callVerb("report", { agent: agent === "main" ? undefined : agent, since: command.since }),
      );
    case "usage":
      return usageView(await callVerb("usage", { since: command.since }));
    case "health":
      return healthView(await callVerb("status", {}));
    case "help": {
      const says = (what: (typeof HELP)[number][1]): string =>
        typeof what === "string" ? VERBS[what].summary.replace(/\..*/, "") : what.text;
      return paragraphs(
        bullets(HELP.map(([form, what]) => `\`${form}\`: ${says(what)}`)),
        "In an agent's thread, a command is about that agent. Anything else goes to the agent. 🔪 on a message of the bot deletes it.",
      );
    }
  }
}
