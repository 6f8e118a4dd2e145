import type { HttpBindings } from "@hono/node-server";
import { type Context as Exchange, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { type ErrorKind, forbidden, messageOf, misuse, RelayError } from "../../lib/errors.ts";
import { KeyedCalls } from "../../verbs/keyed-calls.ts";
import type { AgentCaller, Caller, Context } from "../../verbs/verb.ts";
import type { Guard } from "./guard.ts";
import { answerHook, answerHookAsTool } from "./hook.ts";
import { asset, dashboardPage, refusalPage, signedIn } from "./pages.ts";

/** Room for the largest message in its most escaped form. */
const MAX_BODY_BYTES = 64 << 20;
const STATUS = {
  failure: 409,
  misuse: 400,
  forbidden: 403,
  unknown: 404,
  down: 503,
  storage: 507,
} as const satisfies Record<ErrorKind, number>;

type Env = { Bindings: HttpBindings; Variables: { caller: Caller } };

export interface Routes {
  guard: Guard;
  /** The folder of the bundled dashboard. */
  assets: string;
  mcp(request: Request, caller: Caller): Promise<Response>;
}

export function createApp(
  context: Pick<Context, "callAs" | "db" | "report" | "secrets">,
  { guard, assets, mcp }: Routes,
): Hono<Env> {
  const app = new Hono<Env>();
  const tooLarge = (c: Exchange): Response =>
    c.json({ error: "The request is larger than 64 MB.", kind: "misuse" }, 413);
  const limitStream = bodyLimit({ maxSize: MAX_BODY_BYTES, onError: tooLarge });

  app.use(async (c, next) => {
    const { incoming } = c.env;
    const length = incoming.headers["content-length"];
    const admission = await guard.admit(incoming);
    if ("status" in admission) {
      const { status, error } = admission;
      const isPage = c.req.method === "GET" && incoming.headers.accept?.includes("text/html");
      return isPage
        ? refusalPage(c, status, error)
        : c.json({ error, kind: status === 401 ? "unauthorized" : "forbidden" }, status);
    }
    c.set("caller", admission.caller);
    if (admission.signIn) return signedIn(c, admission.signIn);
    if (Number(length) > MAX_BODY_BYTES) return tooLarge(c);
    return length ? next() : limitStream(c, next);
  });

  app.post("/hook", async (c) => {
    const part = Number(c.env.incoming.headers["x-relaygent-part"] ?? 0);
    return c.json(await answerHook(agentOf(c.get("caller")), await bodyOf(c), part));
  });

  app.all("/hook/mcp", async (c) => {
    if (c.req.method !== "POST") return c.body(null, 405);
    const answer = await answerHookAsTool(agentOf(c.get("caller")), await bodyOf(c));
    return answer ? c.json(answer) : c.body(null, 202);
  });

  const keyed = new KeyedCalls(context);
  app.post("/api/:verb", async (c) => {
    const call = [c.get("caller"), c.req.param("verb"), await bodyOf(c)] as const;
    const key = c.req.header("idempotency-key");
    const result = await (key ? keyed.call(...call, key) : context.callAs(...call, c.req.raw.signal));
    return c.json(result as object);
  });

  app.all("/mcp", (c) => mcp(c.req.raw, c.get("caller")));

  app.on("GET", ["/", "/agents/*", "/knowledge/*", "/rooms/*", "/report/*", "/assets/:name"], async (c) => {
    if (c.get("caller").role !== "owner") throw forbidden("The dashboard is the owner's.");
    const name = c.req.param("name");
    return name ? asset(c, assets, name) : dashboardPage(c);
  });

  app.notFound((c) =>
    c.json({ error: "There is no such route. Verbs are at POST /api/<verb>.", kind: "unknown" }, 404),
  );
  app.onError((error, c) => {
    const known = error instanceof RelayError;
    if (error.name !== "AbortError" && (!known || error.kind === "storage")) context.report(error);
    return c.json(
      { error: context.secrets.mask(messageOf(error)), kind: known ? error.kind : "failure" },
      known ? STATUS[error.kind] : 500,
    );
  });
  return app;
}

async function bodyOf(c: Exchange): Promise<unknown> {
  const text = await c.req.text();
  try {
    return text ? JSON.parse(text) : {};
  } catch {
    throw misuse("The body is not JSON.");
  }
}

function agentOf(caller: Caller): AgentCaller {
  if (caller.role === "agent") return caller;
  throw forbidden("Hooks come from sessions only.");
}
