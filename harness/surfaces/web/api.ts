import type { InputOf, ResultOf, VerbName } from "../../verbs/index.ts";
import { withKey } from "./key.ts";

const USUAL_MS = 120_000;

export class Unreachable extends Error {}
export class SignedOut extends Error {}

interface CallOptions {
  /** A second call with the same key and input does nothing, and gets the first one's result. */
  key?: string;
  timeoutMs?: number;
}

export async function call<Name extends VerbName>(
  name: Name,
  input: InputOf<Name>,
  { key, timeoutMs = USUAL_MS }: CallOptions = {},
): Promise<ResultOf<Name>> {
  const { status, result } = await fetch(withKey(`/api/${name}`), {
    method: "POST",
    body: JSON.stringify(input),
    headers: key ? { "idempotency-key": key } : {},
    signal: AbortSignal.timeout(timeoutMs),
  })
    .then(async (response) => ({ status: response.status, result: (await response.json()) as unknown }))
    .catch(() => {
      throw new Unreachable("No reply came from the daemon. Try again when the page is online.");
    });
  if (status === 200) return result as ResultOf<Name>;
  if (status === 401) throw new SignedOut("You are signed out. Run `relaygent open`.");
  throw new Error((result as { error: string }).error);
}
