import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { relevance } from "../../harness/peers/relevance.ts";
import { openHousehold } from "../support/household.ts";
import { until } from "../support/wait.ts";

const AGENTS = {
  db: { prompt: "Postgres migrations and indexes" },
  ui: { prompt: "Styling the buttons" },
  logs: { prompt: "Postgres logs", service: true },
};
const ACCOUNT = "0123456789abcdef0123456789abcdef";

/** The three providers on loopback. Each picks the last candidate, and refuses a request of the wrong shape. */
async function providers(routing: object) {
  const mock = { seen: [] as any[], tokens: 500, status: 200, hold: undefined as Promise<unknown> | undefined };
  const answer = (url: string, headers, body) => {
    if (url === "/v1/messages") {
      if (headers["x-api-key"] !== "key-of-frontier" || !headers["anthropic-version"] || !body.max_tokens) {
        return undefined;
      }
      const choice = body.output_config.format.schema.properties.choice.enum.at(-1);
      return { content: [{ type: "thinking" }, { type: "text", text: JSON.stringify({ choice, confidence: 0.7 }) }] };
    }
    const [[name, { type, instructions, criteria }]] = Object.entries<any>(body.questions);
    const choice = Object.keys(criteria).at(-1);
    if (type !== "choice" || !instructions || Object.keys(criteria).length < 2) return undefined;
    const result = {
      answers: { [name]: { type, choice, confidence: 0.5, probabilities: { [choice]: 0.9 } } },
      usage: { input_tokens: mock.tokens },
    };
    if (url === "/v1/systemone") return headers.authorization === "Bearer key-of-jev" && result;
    return (
      url === `/accounts/${ACCOUNT}/ai/run/@cf/cloudflare/${body.model}` &&
      headers.authorization === "Bearer key-of-clef" && { success: true, result }
    );
  };
  const server = createServer((request, response) => {
    void json(request).then(async (body) => {
      mock.seen.push(body);
      await mock.hold;
      const reply = mock.status === 200 && answer(request.url, request.headers, body);
      response
        .writeHead(reply ? 200 : mock.status === 200 ? 422 : mock.status)
        .end(JSON.stringify(reply || { error: "ECHOED BODY" }));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const at = (name: string) => ({
    api_key: `key-of-${name}`,
    base_url: `http://127.0.0.1:${(server.address() as any).port}`,
  });
  const keys = { frontier: at("frontier"), jev: at("jev"), clef: { ...at("clef"), account_id: ACCOUNT } };
  return Object.assign(openHousehold(AGENTS, { routing: { ...keys, ...routing } }), { mock });
}

test("static refuses an ask with no name, and a bad block falls back to it with a warning", async () => {
  const home = openHousehold(AGENTS, { routing: { strategy: "jevv" }, relay: { limit: "100k" } });
  await expect(home.as("main", "ask", { text: "Who?" })).rejects.toThrow(/needs a name.*db, ui, logs, human/);
  const { settings, warnings } = await home.verb("route");
  expect([settings.strategy, home.config.relay.limit, warnings]).toEqual([
    "static",
    "100k",
    [expect.stringMatching(/routing.strategy must be.*"jevv"/)],
  ]);
});

test("lexical picks by description, never a service or the owner, and never reroutes a named ask", async () => {
  const home = openHousehold(AGENTS, { routing: { strategy: "lexical" } });
  expect(await home.as("main", "ask", { text: "Do the postgres logs show a missing index?" })).toMatchObject({
    to: "db",
  });
  expect(home.bodies("db")[0]).toMatch(/^\[Routed to you by lexical, score 0\.\d+\]\nDo the/);
  await home.as("ui", "describe", { description: "Kubernetes deployments" });
  expect(await home.as("main", "ask", { text: "Is the deployment up?" })).toMatchObject({ to: "ui" });
  await expect(home.as("main", "ask", { text: "The owner?" })).rejects.toThrow(/picked nobody \(no_match\)/);
  expect(await home.as("main", "ask", { text: "The owner?", fallback_to: "ui" })).toMatchObject({ to: "ui" });
  await expect(home.as("main", "ask", { text: "Postgres", fallback_to: "logs" })).rejects.toThrow(
    /never delivers to logs/,
  );
  await expect(home.as("main", "ask", { text: "Postgres", to: "dbb", fallback_to: "ui" })).rejects.toThrow(
    /no peer named/,
  );
  expect(await home.as("main", "ask", { text: "Postgres", to: "logs" })).toMatchObject({ to: "logs" });
  expect((await home.verb("route")).decisions.map(({ to, reason }) => [to, reason])).toEqual([
    ["db", undefined],
    ["ui", undefined],
    [undefined, "no_match"],
    ["ui", "no_match"],
  ]);
});

test.each([
  ["frontier-claimed", true, false],
  ["jev-attested", false, true],
  ["clef", true, true],
  ["clef-flash-both", true, true],
])("%s sees only its view, under opaque keys, and no secret", async (strategy, claimed, attested) => {
  const home = await providers({ strategy });
  await home.verb("secrets_set", { name: "db", value: "hunter2" });
  expect(await home.as("main", "ask", { text: "Is hunter2 right?" })).toMatchObject({ to: "ui" });
  const sent = JSON.stringify(home.mock.seen);
  expect([/Styling/, /openAsks/, /hunter2|\bui\b|Postgres logs/].map((pattern) => pattern.test(sent))).toEqual([
    claimed,
    attested,
    false,
  ]);
});

test("a truncated state is not trusted, failures open the breaker, and no error body is kept", async () => {
  const home = await providers({ strategy: "clef-flash", record_text: false });
  const ask = (text = "Private words") => home.as("main", "ask", { text, fallback_to: "db" });
  for (const tokens of [23_900, 0]) {
    home.mock.tokens = tokens;
    await ask();
  }
  await ask("x".repeat(97_000));
  Object.assign(home.mock, { status: 500, tokens: 500 });
  for (let count = 0; count < 4; count++) await ask();
  expect(home.mock.seen).toHaveLength(5);
  home.mock.status = 200;
  const later = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 31_000);
  await ask().finally(() => later.mockRestore());
  const { decisions, settings } = await home.verb("route");
  expect(decisions.map(({ reason, pick }) => reason ?? pick)).toEqual([
    "state_truncated",
    "unparseable",
    "state_too_large",
    "provider_error",
    "provider_error",
    "provider_error",
    "breaker_open",
    "ui",
  ]);
  expect(JSON.stringify([home.db.all("SELECT * FROM traces"), settings])).not.toMatch(/ECHOED|Private|key-of/);
});

test("shadow arms are sampled and bounded, and hold up no ask; a pick that is gone falls back", async () => {
  const home = await providers({ record: true, shadow_arms: ["jev"], sample_every: { jev: 2 }, strategy: "jev" });
  let release;
  home.mock.hold = new Promise((resolve) => (release = resolve));
  for (let count = 0; count < 10; count++) await home.as("main", "ask", { to: "db", text: `Ask ${count}` });
  const routed = home.as("main", "ask", { text: "Anyone?", fallback_to: "db" });
  await until(() => home.mock.seen.length === 5);
  home.runners.delete("ui");
  release();
  expect(await routed).toMatchObject({ to: "db" });
  const all = async () => (await home.verb("route")).decisions;
  await until(async () => (await all()).filter(({ stage }) => stage === "shadow").length === 4);
  expect((await all()).filter(({ saturated, reason }) => saturated?.length || reason)).toMatchObject([
    { arm: "explicit", saturated: ["jev"] },
    { reason: "stale_pick" },
  ]);
});

test("relevance stays between 0 and 1 for any text, and finds word forms, identifiers and CJK", () => {
  const text = fc.string({ unit: "grapheme" });
  fc.assert(
    fc.property(text, fc.array(text), (query, texts) =>
      relevance(query, [query, ...texts]).every((score) => score >= 0 && score < 1.0001),
    ),
  );
  const best = (query: string) =>
    relevance(query, ["testing the parsers", "authMiddleware", "数据库迁移"]).map(Boolean);
  expect(["who tests a parser?", "the auth middleware", "数据库怎么样"].map(best)).toEqual([
    [true, false, false],
    [false, true, false],
    [false, false, true],
  ]);
});
