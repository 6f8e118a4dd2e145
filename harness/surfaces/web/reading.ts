import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { InputOf, ResultOf, VerbName } from "../../verbs/index.ts";
import { call, SignedOut, Unreachable } from "./api.ts";
import { serially, useConnection, useSignal } from "./hooks.ts";

const PAUSE_MS = { slowly: 1000, rarely: 10_000 };
const RETRY_MS = 3000;
const READ_MS = 60_000;

/** When a result is read again. One that is dear to make follows changes `slowly` or `rarely`. */
type Follow = "changes" | "slowly" | "rarely" | "notes" | "nothing";

export interface Reading<Result> {
  data?: Result;
  /** The data, or while another input is read, that of the one before. */
  last?: Result;
  error?: string;
  /** Resolves once the data is as new as the moment of the call. */
  reload: () => Promise<void>;
}

type Read = <Name extends VerbName>(
  name: Name,
  /** Null reads nothing. */
  input: InputOf<Name> | null,
  follow?: Follow,
) => Reading<ResultOf<Name>>;

/** A verb's result, kept up to date. While it cannot be read, the last one stays and the page says that it is stale. */
export const useVerb: Read = (name, input, follow = "changes") => useReading(name, input, follow, false);

/** The same where a refusal is an answer, such as "there is no such note", which the view shows in place of the data. */
export const useLookup: Read = (name, input, follow = "changes") => useReading(name, input, follow, true);

function useReading<Name extends VerbName>(
  name: Name,
  input: InputOf<Name> | null,
  follow: Follow,
  showsRefusal: boolean,
): Reading<ResultOf<Name>> {
  const connection = useConnection();
  const key = JSON.stringify([name, input]);
  const [state, setState] = useState<{ key?: string; data?: ResultOf<Name>; error?: string }>({});
  const reader = useMemo(() => {
    let [asked, shown, isWanted] = [0, 0, input !== null];
    let timer: ReturnType<typeof setTimeout> | undefined;
    const after = (ms: number): void => {
      timer ??= setTimeout(() => {
        timer = undefined;
        refresh();
      }, ms);
    };
    const read = async (): Promise<void> => {
      if (!isWanted) return;
      const turn = ++asked;
      const outcome = await call(name, input as InputOf<Name>, { timeoutMs: READ_MS }).then(
        (data) => ({ data, failure: undefined }),
        (failure: Error) => ({ data: undefined, failure }),
      );
      if (!isWanted || turn < shown) return;
      shown = turn;
      const { data, failure } = outcome;
      const isStale = failure && (!showsRefusal || failure instanceof Unreachable || failure instanceof SignedOut);
      connection.report(read, isStale ? failure : undefined);
      if (isStale) after(RETRY_MS);
      else setState({ key, data, error: failure?.message });
    };
    const refresh = serially(read);
    const stop = (): void => {
      isWanted = false;
      clearTimeout(timer);
      connection.report(read, undefined);
    };
    return { read, refresh, after, stop };
  }, [key]);
  useLayoutEffect(() => {
    reader.refresh();
    return reader.stop;
  }, [reader]);
  useSignal((signal) => {
    if (signal.type !== "changed") return;
    if (follow === "slowly" || follow === "rarely") reader.after(PAUSE_MS[follow]);
    else if (follow === "changes" || (follow === "notes" && signal.notes)) reader.refresh();
  });
  return { ...(state.key === key && state), last: state.data, reload: reader.read };
}
