import * as z from "zod";
import { chatSections } from "./sections/chat.ts";
import { fleetSections } from "./sections/fleet.ts";
import { handsSections } from "./sections/hands.ts";
import { homeSections } from "./sections/home.ts";
import { relaySections } from "./sections/relay.ts";
import { roomSections } from "./sections/rooms.ts";
import { routingSections } from "./sections/routing.ts";
import { sandboxSections } from "./sections/sandbox.ts";

/** Built on demand: the shapes cost time that commands without a config should not pay. */
export function configSchema() {
  return z.strictObject(
    {
      ...relaySections(),
      ...sandboxSections(),
      ...homeSections(),
      ...fleetSections(),
      ...routingSections(),
      ...chatSections(),
      ...roomSections(),
      ...handsSections(),
    },
    { error: "a group of settings, such as `relay:`" },
  );
}

export type Config = z.output<ReturnType<typeof configSchema>> & {
  /** Why the `routing` block was set aside. */
  routingProblem?: string;
};

export function timeZoneOf(config: Config): string {
  return config.schedule.timezone ?? new Intl.DateTimeFormat().resolvedOptions().timeZone;
}
