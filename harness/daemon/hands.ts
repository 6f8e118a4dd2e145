import { shownStateOf } from "../relay/state.ts";
import { Hands } from "../tools/hands.ts";
import type { Context } from "../verbs/verb.ts";

export function openHands(context: Context): Hands {
  const hands = new Hands(context, (name) => {
    const agent = context.runners.get(name)?.agent;
    return !!agent && ["working", "handing-off", "starting"].includes(shownStateOf(agent).state);
  });
  context.changes.on("left", (agent) => void hands.closeTabsOf(agent).catch(context.report));
  return hands;
}
