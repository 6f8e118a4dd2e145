import { createHmac, randomBytes } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { parse, serialize } from "hono/utils/cookie";
import type { Config } from "../../config/schema.ts";
import { isSameSecret } from "../../home/secrets.ts";
import type { Caller, Context } from "../../verbs/verb.ts";

type Uses = Pick<Context, "home" | "config" | "runners">;

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];
const CODE_MS = 10 * 60_000;
const COOKIE_SECONDS = 90 * 86_400;

/** With `signIn`, the request has just signed a browser in. Only a fresh link gets the key. */
export type Admission =
  { caller: Caller; signIn?: { cookie: string; key?: string } } | { status: 401 | 403; error: string };

/** Stands before every route and the WebSocket. */
export class Guard {
  readonly #context: Uses;
  readonly #ownerToken: string;
  readonly #ready: Promise<unknown>;
  readonly #cookie: { name: string; value: string };
  readonly #key: string;
  readonly #codes = new Set<string>();

  /** `ready` settles when the sessions have been adopted, so that their tokens are known. */
  constructor(context: Uses, ownerToken: string, ready: Promise<unknown>) {
    this.#context = context;
    this.#ownerToken = ownerToken;
    this.#ready = ready;
    const derive = (purpose: string): string => createHmac("sha256", ownerToken).update(purpose).digest("base64url");
    // A browser shares cookies between ports, so each home has a name of its own.
    this.#cookie = { name: `relaygent-${derive(context.home.root).slice(0, 8)}`, value: derive("dashboard") };
    this.#key = derive("page");
  }

  newCode(): string {
    const code = randomBytes(24).toString("base64url");
    this.#codes.add(code);
    setTimeout(() => this.#codes.delete(code), CODE_MS).unref();
    return code;
  }

  async admit({ headers, method, url = "" }: IncomingMessage): Promise<Admission> {
    const refusal = foreignness(this.#context.config, headers.host, headers.origin);
    if (refusal) return { status: 403, error: refusal };
    // A caller with no credentials is refused at once, which is how a daemon that is still starting shows that it lives.
    if (headers.authorization || headers.cookie) await this.#ready;
    const token = /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
    if (token) return this.#byToken(token);
    const { name, value } = this.#cookie;
    const hasCookie = isSameSecret(parse(headers.cookie ?? "", name)[name] ?? "", value);
    const code = method === "GET" && /^\/sign-in\?code=([\w-]+)$/.exec(url)?.[1];
    const isFresh = !!code && this.#codes.delete(code);
    if (isFresh || (code && hasCookie)) {
      const secure = headers["x-forwarded-proto"] === "https";
      const cookie = serialize(name, value, {
        httpOnly: true,
        sameSite: "Strict",
        path: "/",
        maxAge: COOKIE_SECONDS,
        secure,
      });
      return { caller: { role: "owner" }, signIn: { cookie, key: isFresh ? this.#key : undefined } };
    }
    if (!hasCookie) {
      return { status: 401, error: code ? "This link has been used, or has expired." : "You are not signed in." };
    }
    // Any other server on this host is sent the cookie too, so alone it opens only the page, which holds no data.
    if (method === "GET" && !headers.upgrade && !url.startsWith("/mcp")) return { caller: { role: "owner" } };
    if (!headers.origin) return { status: 403, error: "A cookie needs an Origin." };
    const hasKey = isSameSecret(/\?key=(.*)/.exec(url)?.[1] ?? "", this.#key);
    return hasKey ? { caller: { role: "owner" } } : { status: 401, error: "You are not signed in." };
  }

  #byToken(token: string): Admission {
    for (const runner of this.#context.runners.values()) {
      const live = runner.sessions.all().find((each) => isSameSecret(token, each.token));
      if (live) return { caller: { role: "agent", runner, live } };
    }
    return isSameSecret(token, this.#ownerToken)
      ? { caller: { role: "owner" } }
      : { status: 401, error: "The token is wrong." };
  }
}

/** Why a request from a web page or through a foreign name is refused, if it is. */
function foreignness({ daemon }: Config, host: string | undefined, origin: string | undefined): string | undefined {
  const names = [...LOOPBACK, daemon.host, `[${daemon.host}]`, ...daemon.allowed_hosts].map((name) =>
    name.toLowerCase(),
  );
  const allows = (authority: string): boolean =>
    names.includes(authority) || names.includes(authority.replace(/:\d+$/, ""));
  const asked = host?.toLowerCase() ?? "";
  if (!allows(asked)) return "This host name is not allowed. Add it to daemon.allowed_hosts.";
  if (origin === undefined) return undefined;
  const from = /^https?:\/\/(.+)$/.exec(origin.toLowerCase())?.[1] ?? "";
  // Another port of this machine is another site. A proxy may rewrite Host, so a listed name stands by itself.
  const isListed = allows(from) && !LOOPBACK.includes(from.replace(/:\d+$/, ""));
  return from === asked || isListed ? undefined : "This origin is not allowed.";
}
