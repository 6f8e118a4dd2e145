import { bridgedPlatforms } from "../config/chat.ts";
import { clip } from "../lib/text.ts";
import { defaultPlace, defaultPlaces, type Place, policyOf } from "./access.ts";
import type { AgentThread } from "./agent-threads.ts";
import { plain } from "./markdown/render.ts";
import type { Address } from "./outbox.ts";
import type { Needs } from "./parts.ts";

export type AddressNeeds = Needs<"config" | "agentThreads">;
export type ThreadNeeds = Needs<"db" | "secrets" | "runners" | "agentThreads" | "outbox">;

/** Where an agent is heard on each platform: in its thread, or else in the default chat. */
export function addressesOf({ config, agentThreads }: AddressNeeds, agent: string): Address[] {
  return bridgedPlatforms(config).flatMap((platform) => {
    const own = agentThreads.ofAgent(platform, agent);
    return own && policyOf(config, own) ? addressOf(own) : (defaultPlace(config, platform) ?? []);
  });
}

/** Gives a spawned agent its thread in a chat, unless it has one on that platform. */
export function startAgentThread(parts: ThreadNeeds, place: Place, agent: string, anchor?: string): void {
  if (parts.agentThreads.ofAgent(place.platform, agent)) return;
  const task = parts.secrets.mask(parts.runners.get(agent)?.services.assignment?.task ?? "");
  const how = "Write in its thread, or reply to one of its messages.";
  parts.db.transaction(() => {
    const to = addressOf(parts.agentThreads.add(place, agent, anchor));
    parts.outbox.say(to, `**${plain(agent)}** has started. ${how}\n\n${clip(task, 500)}`, undefined, { agent });
  });
}

export function endAgentThreads({ db, agentThreads, outbox }: ThreadNeeds, agent: string): void {
  db.transaction(() => {
    for (const own of agentThreads.living().filter((each) => each.agent === agent)) {
      outbox.say(addressOf(own), `**${plain(agent)}** has ended.`);
      agentThreads.markEnded(own.id);
    }
  });
}

/** Every spawned agent has a thread on every platform, and no other agent has. */
export function reviewAgentThreads(parts: ThreadNeeds & Needs<"config">): void {
  for (const { agent } of parts.agentThreads.living()) if (!parts.runners.has(agent)) endAgentThreads(parts, agent);
  for (const place of defaultPlaces(parts.config)) {
    for (const agent of parts.runners.keys()) if (agent !== "main") startAgentThread(parts, place, agent);
  }
}

function addressOf({ platform, chat, thread, id }: AgentThread): Address {
  return { platform, chat, thread: thread ?? "", agentThread: id };
}
