import type { Platform } from "../config/chat.ts";
import type { Report } from "../goal/report.ts";
import type { Telemetry } from "../telemetry/telemetry.ts";
import { callVerb, type InputOf, type ResultOf, type VerbName } from "../verbs/index.ts";
import type { Context } from "../verbs/verb.ts";
import { defaultPlace, policyOf } from "./access.ts";
import type { Adapter } from "./adapter.ts";
import type { Clock } from "./clock.ts";
import type { Ledger } from "./ledger.ts";
import type { Render } from "./markdown/render.ts";
import type { Address, Outbox } from "./outbox.ts";
import type { Places, Seat } from "./places.ts";

/** What the parts of the chat core share. */
export interface Hub {
  context: Context;
  ledger: Ledger;
  places: Places;
  outbox: Outbox;
  telemetry: Telemetry;
  render: Render;
  clock: Clock;
  /** The CLI's view, which a surface may not import. */
  reportView(report: Report): string;
  /** Those that are configured, connected or not. */
  platforms(): Platform[];
  /** Waits a little for a bridge that is connecting. */
  adapter(platform: Platform): Promise<Adapter>;
}

export function asOwner<Name extends VerbName>(
  { context }: Hub,
  name: Name,
  input: InputOf<Name>,
): Promise<ResultOf<Name>> {
  return callVerb(context, { role: "owner" }, name, input, new AbortController().signal) as Promise<ResultOf<Name>>;
}

export function addressOf({ platform, chat, thread, id }: Seat): Address {
  return { platform, chat, thread: thread ?? "", seat: id };
}

/** Where an agent is heard on each platform: in its thread, or else in the default chat. */
export function homesOf({ context: { config }, places, platforms }: Hub, agent: string): Address[] {
  return platforms().flatMap((platform) => {
    const seat = places.seatOf(platform, agent);
    return seat && policyOf(config, seat) ? addressOf(seat) : (defaultPlace(config, platform) ?? []);
  });
}
