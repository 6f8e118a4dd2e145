import type { GatewayDispatchPayload } from "@discordjs/core";
import type { REST } from "@discordjs/rest";
import { type SessionInfo, WebSocketManager, WebSocketShardEvents } from "@discordjs/ws";
import { turns } from "../../../lib/turns.ts";
import { ChatError, type Sink } from "../../adapter.ts";

/** Close codes that only the owner can mend. */
const FATAL: Record<number, string> = {
  4004: "Discord does not accept the bot token.",
  4014: "Discord refuses the Message Content intent. Turn it on under Bot, Privileged Gateway Intents.",
};

export interface Gateway {
  token: string;
  intents: number;
  rest: REST;
  take(event: GatewayDispatchPayload): Promise<void>;
}

/** Holds the gateway. The library resumes a dropped socket; this ends when the network or the token fails. */
export async function holdGateway({ take, ...options }: Gateway, sink: Sink, signal: AbortSignal): Promise<void> {
  let session: SessionInfo | null = null;
  let [open, ended] = [false, false];
  const manager = new WebSocketManager({
    ...options,
    shardCount: 1,
    // A shard that waits to reconnect cannot be destroyed. It asks for this first, and is left waiting.
    retrieveSessionInfo: () => (ended ? new Promise<never>(() => undefined) : session),
    updateSessionInfo: (_, next) => void (session = next),
  });
  const next = turns();
  try {
    await new Promise<void>((resolve, reject) => {
      signal.addEventListener("abort", () => resolve());
      manager
        .on(WebSocketShardEvents.Hello, () => (open = true))
        .on(WebSocketShardEvents.Ready, () => sink.ready())
        .on(WebSocketShardEvents.Resumed, () => sink.ready())
        .on(WebSocketShardEvents.HeartbeatComplete, () => sink.contact())
        .on(WebSocketShardEvents.Dispatch, (event) => void next(() => take(event)).catch(reject))
        .on(WebSocketShardEvents.Closed, (code) => {
          open = false;
          if (FATAL[code]) reject(new ChatError("login", FATAL[code]));
          else if (!ended) sink.lost();
        })
        // The library would try again twice a second for as long as the network is down.
        .on(WebSocketShardEvents.SocketError, reject)
        .on(WebSocketShardEvents.Error, reject);
      manager.connect().catch(reject);
    });
  } finally {
    ended = true;
    const destroy = (): void => void Promise.resolve(manager.destroy()).catch(() => undefined);
    // The library would abandon a socket that is still opening, and nobody would hear its error.
    if (open) destroy();
    else manager.once(WebSocketShardEvents.Hello, () => setImmediate(destroy));
  }
}
