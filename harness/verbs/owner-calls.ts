import { callVerb, type InputOf, type ResultOf, type VerbName } from "./index.ts";
import type { Context } from "./verb.ts";

export type CallVerb = <Name extends VerbName>(name: Name, input: InputOf<Name>) => Promise<ResultOf<Name>>;

/** Calls verbs with the owner's authority, for a caller that never goes away. */
export function ownerCalls(context: Context): CallVerb {
  return (name, input) => callVerb(context, { role: "owner" }, name, input, new AbortController().signal) as never;
}
