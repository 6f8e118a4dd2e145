import { clip } from "../lib/text.ts";
import { defaultPlace, type Place } from "./access.ts";
import { addressOf, type Hub } from "./hub.ts";
import { plain } from "./markdown/render.ts";

/** Gives a spawned agent its thread in a chat, unless it has one on that platform. */
export function seatAgent({ context, places, outbox }: Hub, place: Place, agent: string, anchor?: string): void {
  if (places.seatOf(place.platform, agent)) return;
  const task = context.secrets.mask(context.runners.get(agent)?.services.assignment?.task ?? "");
  const how = "Write in its thread, or reply to one of its messages.";
  context.db.transaction(() => {
    const to = addressOf(places.addSeat(place, agent, anchor));
    outbox.say(to, `**${plain(agent)}** has started. ${how}\n\n${clip(task, 500)}`, undefined, { agent });
  });
}

export function unseatAgent({ context, places, outbox }: Hub, agent: string): void {
  context.db.transaction(() => {
    for (const seat of places.seats().filter((each) => each.agent === agent)) {
      outbox.say(addressOf(seat), `**${plain(agent)}** has ended.`);
      places.endSeat(seat.id);
    }
  });
}

/** Every spawned agent has a thread on every platform, and no other agent has. */
export function reviewSeats(hub: Hub): void {
  const { runners, config } = hub.context;
  for (const { agent } of hub.places.seats()) if (!runners.has(agent)) unseatAgent(hub, agent);
  for (const place of hub.platforms().flatMap((platform) => defaultPlace(config, platform) ?? [])) {
    for (const agent of runners.keys()) if (agent !== "main") seatAgent(hub, place, agent);
  }
}
