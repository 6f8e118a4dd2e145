import type { IncomingMessage, Server } from "node:http";
import type { Duplex } from "node:stream";
import type { Context } from "../../verbs/verb.ts";
import type { Guard } from "./guard.ts";
import type { UpdateNeeds, Updates } from "./updates.ts";

/** Takes the dashboard's WebSocket at `/ws`. Its code loads when the first page connects. */
export function serveUpdates(server: Server, context: UpdateNeeds & Pick<Context, "report">, guard: Guard): void {
  let updates: Promise<Updates> | undefined;
  const upgrade = async (request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> => {
    const admission = await guard.admit(request);
    const status =
      "status" in admission
        ? admission.status
        : admission.caller.role !== "owner"
          ? 403
          : request.url?.split("?")[0] !== "/ws" && 404;
    if (status) {
      return void socket.end(`HTTP/1.1 ${status} Refused\r\nconnection: close\r\ncontent-length: 0\r\n\r\n`, () =>
        socket.destroy(),
      );
    }
    updates ??= import("./updates.ts").then(({ Updates }) => new Updates(context));
    (await updates).accept(request, socket, head);
  };
  server.on("upgrade", (request: IncomingMessage, socket: Duplex, head: Buffer) => {
    socket.on("error", () => socket.destroy());
    upgrade(request, socket, head).catch(context.report);
  });
}
