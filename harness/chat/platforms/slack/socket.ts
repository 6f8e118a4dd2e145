import { SocketModeClient } from "@slack/socket-mode";
import { getGlobalDispatcher } from "undici";
import type { Login } from "../../../config/chat.ts";
import { hasProxy } from "../../../lib/proxy.ts";
import { turns } from "../../../lib/turns.ts";
import { ChatError, REQUEST_MS } from "../../adapter.ts";
import { optionsOf, rethrow, silentLogger } from "./client.ts";
import type { SlackMessage } from "./messages.ts";

/** The library pings at a third of this, and drops a socket that gives no pong. */
const PONG_MS = 30_000;

/** The parts of an event, a button press and a slash command that are used. */
export interface Payload {
  event?: SlackMessage & {
    type: string;
    channel?: string;
    reaction?: string;
    item_user?: string;
    item?: { channel?: string; ts?: string };
  };
  user?: { id: string };
  channel?: { id: string };
  message?: SlackMessage;
  actions?: { value?: string }[];
  command?: string;
  text?: string;
  user_id?: string;
  channel_id?: string;
  trigger_id?: string;
}

/** Holds one Socket Mode connection. An envelope is acknowledged when `take` is done with it; Slack retries others. */
export async function holdSocket(
  login: Login,
  { ready, take }: { ready(): void; take(payload: Payload): Promise<void> },
  signal: AbortSignal,
): Promise<void> {
  const socket = new SocketModeClient({
    appToken: login.app_token,
    clientOptions: optionsOf(login),
    logger: silentLogger(),
    // Left to itself, the library makes a dispatcher of its own, which goes direct.
    dispatcher: hasProxy() ? getGlobalDispatcher() : undefined,
    // The library gives up on a network error, and a new socket must be followed by a look at the history.
    autoReconnectEnabled: false,
    clientPingTimeout: PONG_MS,
    serverPingTimeout: 2 * PONG_MS,
  });
  const next = turns();
  let greeting: NodeJS.Timeout | undefined;
  try {
    await new Promise<void>((resolve, reject) => {
      greeting = setTimeout(reject, 2 * REQUEST_MS, new ChatError("passing", "the socket did not open"));
      signal.addEventListener("abort", () => resolve());
      socket.on("disconnected", resolve).on("connected", () => {
        clearTimeout(greeting);
        ready();
      });
      socket.on("slack_event", ({ body, ack }: { body?: Payload; ack(): Promise<void> }) => {
        next(() => take(body ?? {}))
          .then(() => ack())
          .catch(reject);
      });
      socket.start().catch(reject);
    });
  } catch (error) {
    rethrow(error, "app token");
  } finally {
    clearTimeout(greeting);
    void socket.disconnect();
  }
}
