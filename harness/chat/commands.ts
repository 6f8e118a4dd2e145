import { bullets, oneLine, paragraphs } from "../lib/text.ts";
import { VERBS, type VerbName } from "../verbs/index.ts";
import { nameOf } from "./access.ts";
import { isDirect } from "./adapter.ts";
import type { Command } from "./grammar.ts";
import { asOwner, type Hub } from "./hub.ts";
import type { Entry } from "./ledger.ts";
import { plain } from "./markdown/render.ts";
import { seatAgent } from "./seats.ts";
import { agentView, alertsView, healthView, sessionsView, standingView, usageView } from "./views.ts";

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
export async function runCommand(hub: Hub, entry: Entry & { agent: string }, command: Command): Promise<string> {
  const agent = ("agent" in command && command.agent) || entry.agent;
  switch (command.name) {
    case "spawn": {
      // With the key, a daemon that is killed meanwhile starts no second one.
      const { name } = await asOwner(hub, "spawn", {
        prompt: command.text,
        key: `${nameOf(entry, entry.id)} ${entry.at}`,
      });
      seatAgent(hub, entry, name, entry.thread || entry.message?.unseen ? undefined : entry.id);
      return entry.thread ? `Started **${plain(name)}**, in a thread of its own.` : "";
    }
    case "kill": {
      const seat = hub.places.seatOf(entry.platform, agent);
      const { name, branch } = await asOwner(hub, "kill", { agent });
      const toldHere = seat?.chat === entry.chat && seat.thread === entry.thread;
      return paragraphs(
        !toldHere && `Ended **${plain(name)}**.`,
        branch && `Its work stays on the branch \`${branch}\`.`,
      );
    }
    case "sessions":
      return sessionsView(await asOwner(hub, "list", {}));
    case "status": {
      const status = await asOwner(hub, "status", { all: true });
      const one = status.agents.find(({ name }) => name === agent);
      if (!one) return `There is no agent named ${plain(agent)}.`;
      const others = agent === "main" ? status.agents.filter((each) => each !== one) : [];
      return paragraphs(agentView(one), sessionsView(others), alertsView(status));
    }
    case "pause":
    case "resume":
      return standingView(await asOwner(hub, command.name, { agent }));
    case "handoff": {
      const { notice, note } = await asOwner(hub, "handoff", { agent, model: command.model, note: command.note });
      return paragraphs(notice, note && `Note to pass on: ${note}`);
    }
    case "listen":
    case "unlisten":
      if (isDirect(entry.chat)) return "A direct message never needs a mention.";
      hub.places.set(entry, "listens", Number(command.name === "listen"));
      return `A message in this ${entry.thread ? "thread" : "channel"} now needs ${command.name === "listen" ? "no" : "a"} mention.`;
    case "watch": {
      const { url, green } = await asOwner(hub, "watch_pr", { agent, url: command.url, green: command.green });
      return `${plain(agent)} watches ${url}${green ? ", and you are told when CI is green" : ""}.`;
    }
    case "unwatch":
      return `${(await asOwner(hub, "unwatch", { agent, url: command.url })).url} is no longer watched.`;
    case "watches": {
      const all = await asOwner(hub, "watches", {});
      return (
        bullets(all.map((each) => `${plain(each.agent)}: ${each.url}${each.green ? " 🟢" : ""}`)) ||
        "Nothing is watched."
      );
    }
    case "pin":
      return `Pinned as ${(await asOwner(hub, "pin", { text: command.text })).id}, for every session.`;
    case "pins":
      return bullets((await asOwner(hub, "pins", {})).map(({ id, text }) => `${id}: ${text}`)) || "Nothing is pinned.";
    case "unpin":
      return `Unpinned: ${oneLine(hub.context.secrets.mask((await asOwner(hub, "unpin", { id: command.id })).text))}`;
    case "approve":
    case "deny":
    case "answer": {
      const { name, id, text } = command;
      const input = { approve: { id }, deny: { id, reason: text }, answer: { id, text } }[name];
      return `Question ${id} is ${(await asOwner(hub, name, input)).outcome}.`;
    }
    case "report":
      return hub.reportView(await asOwner(hub, "report", { agent, since: command.since }));
    case "usage":
      return usageView(await asOwner(hub, "usage", { since: command.since }));
    case "health":
      return healthView(await asOwner(hub, "status", {}));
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
