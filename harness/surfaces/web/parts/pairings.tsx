import type { VNode } from "preact";
import { TITLES } from "../../../config/chat.ts";
import type { ResultOf } from "../../../verbs/index.ts";
import { call } from "../api.ts";
import { Act, Ago } from "./basics.tsx";

/** Those who wrote to a bot and were given a code. */
export function Pairings({ pairings }: { pairings: ResultOf<"pairings"> }): VNode {
  return (
    <>
      {pairings.map(({ code, platform, user, name, askedAt }) => (
        <div key={code} class="notice stack">
          <p class="muted">
            <strong>Someone on {TITLES[platform]} asks to be paired</strong> · <Ago at={askedAt} />
          </p>
          <p class="plain">
            <bdi>{name}</bdi> ({user}) would get your authority over the agents. Pair only if the bot sent you the code{" "}
            <strong>{code}</strong>.
          </p>
          <div class="row">
            <Act kind="primary" label={`Pair ${code}`} does={() => call("pair", { code })}>
              Pair
            </Act>
            <Act label={`Refuse ${code}`} does={() => call("pair", { code, deny: true })}>
              Refuse
            </Act>
          </div>
        </div>
      ))}
    </>
  );
}
