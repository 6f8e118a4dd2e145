import { backoffMs } from "../../lib/backoff.ts";
import { ALIVE_MS, type Request, type Update } from "../http/protocol.ts";
import { withKey } from "./key.ts";

const RETRY_MS = { first: 250, longest: 3000 };

export type Signal = Update | { type: "online" | "offline" | "failures" };

/** The page's one WebSocket. It reconnects by itself, and then says that anything may have changed. */
export class Connection {
  readonly #listeners = new Set<(signal: Signal) => void>();
  readonly #failures = new Map<object, Error>();
  #socket: WebSocket | undefined;
  #silence: ReturnType<typeof setTimeout> | undefined;
  #attempts = 0;

  constructor() {
    this.#connect();
  }

  get online(): boolean {
    return this.#socket?.readyState === WebSocket.OPEN;
  }

  /** Returns the function that stops listening. */
  listen(listener: (signal: Signal) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Notes that a part of the page cannot be read, or with no `failure` that it can again. */
  report(part: object, failure: Error | undefined): void {
    if (failure) this.#failures.set(part, failure);
    if (failure || this.#failures.delete(part)) this.#tell({ type: "failures" });
  }

  failures(): Error[] {
    return [...this.#failures.values()];
  }

  send(request: Request): void {
    if (this.online) this.#socket?.send(JSON.stringify(request));
  }

  #connect(): void {
    const socket = (this.#socket = new WebSocket(withKey(`${location.origin.replace(/^http/, "ws")}/ws`)));
    const lost = (): void => {
      clearTimeout(this.#silence);
      socket.onopen = socket.onmessage = socket.onclose = null;
      socket.close();
      this.#tell({ type: "offline" });
      setTimeout(() => this.#connect(), backoffMs(this.#attempts++, RETRY_MS.first, RETRY_MS.longest));
    };
    // A phone that changes networks leaves a socket that never closes.
    const expectLife = (): void => {
      clearTimeout(this.#silence);
      this.#silence = setTimeout(lost, 2 * ALIVE_MS + 5000);
    };
    expectLife();
    socket.onclose = lost;
    socket.onopen = (): void => {
      this.#attempts = 0;
      this.#tell({ type: "online" });
      this.#tell({ type: "changed", notes: true });
    };
    socket.onmessage = ({ data }: MessageEvent<string>): void => {
      expectLife();
      this.#tell(JSON.parse(data) as Update);
    };
  }

  #tell(signal: Signal): void {
    for (const listener of this.#listeners) listener(signal);
  }
}
