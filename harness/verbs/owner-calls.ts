import type { InputOf, ResultOf, VerbName } from "./index.ts";
import type { Context } from "./verb.ts";

export type CallVerb = <Name extends VerbName>(name: Name, input: InputOf<Name>) => Promise<ResultOf<Name>>;

/** Calls verbs with the owner's authority, for a caller that never goes away. */
export function ownerCalls({ callAs }: Pick<Context, "callAs">): CallVerb {
  return (name, input) => callAs({ role: "owner" }, name, input, new AbortController().signal) as never;
}
