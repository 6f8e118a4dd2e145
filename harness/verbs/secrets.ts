import * as z from "zod";
import { MIN_SECRET_LENGTH } from "../home/secrets.ts";
import { RelayError } from "../lib/errors.ts";
import { type Call, verb } from "./verb.ts";

const name = (): z.ZodString =>
  z.string().regex(/^\w[\w.-]{0,99}$/, "must be up to 100 letters, digits, dots, dashes or underscores");

export const secretsGet = verb({
  summary: "Read a stored secret",
  input: { name: name() },
  for: "both",
  tool: "deferred",
  reveals: ["value"],
  run: (call: Call<"secrets">, input) => ({ name: input.name, value: valueOf(call, input.name) }),
  say: ({ value }) => value,
});

export const secretsSet = verb({
  summary: "Store a secret. Its value is masked in logs, search and the knowledge base's history",
  input: { name: name(), value: z.string().min(MIN_SECRET_LENGTH).max(20_000) },
  for: "both",
  tool: "deferred",
  writes: true,
  run(call: Call<"secrets">, input) {
    call.secrets.set(input.name, input.value);
    return { name: input.name };
  },
  say: (stored) => `${stored.name} is stored.`,
});

export const secretsList = verb({
  summary: "List the names of the stored secrets",
  input: {},
  for: "both",
  tool: "deferred",
  reveals: true,
  run: ({ secrets }: Call<"secrets">) => [...secrets.all().keys()].sort(),
});

export const secretsDelete = verb({
  summary: "Delete a stored secret",
  input: { name: name() },
  for: "both",
  tool: "deferred",
  writes: true,
  run(call: Call<"secrets">, input) {
    valueOf(call, input.name);
    call.secrets.set(input.name, undefined);
    return { name: input.name };
  },
  say: (deleted) => `${deleted.name} is deleted.`,
});

function valueOf({ secrets }: Call<"secrets">, wanted: string): string {
  const all = secrets.all();
  const value = all.get(wanted);
  if (value !== undefined) return value;
  throw new RelayError(`There is no secret named ${wanted}.`, `There are: ${[...all.keys()].join(", ") || "none"}.`);
}
