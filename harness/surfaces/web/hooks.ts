import { createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../lib/errors.ts";
import type { InputOf, ResultOf, VerbName } from "../../verbs/index.ts";
import type { AgentStatus, Status } from "../../verbs/status.ts";
import { call, Unreachable } from "./api.ts";
import type { Connection, Signal } from "./connection.ts";

export const Link = createContext<Connection | undefined>(undefined);

/** What every view is given. `rest` is what follows the view's name in the URL. */
export interface ViewProps {
  agent: AgentStatus;
  status: Status;
  rest: string;
}

export function useConnection(): Connection {
  return useContext(Link) as Connection;
}

export function useSignal(listener: (signal: Signal) => void): void {
  const connection = useConnection();
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => connection.listen((signal) => latest.current(signal)), [connection]);
}

/** Makes one `read` run at a time; calls made meanwhile become one more. */
export function serially(read: () => Promise<void>): () => void {
  let state: "idle" | "reading" | "again" = "idle";
  const run = (): void => {
    if (state !== "idle") return void (state = "again");
    state = "reading";
    void read().finally(() => {
      const again = state === "again";
      state = "idle";
      if (again) run();
    });
  };
  return run;
}

/** A verb's result, read again on every change, on changes of notes, or only when its input or `version` differs. */
export function useVerb<Name extends VerbName>(
  name: Name,
  input: InputOf<Name>,
  follow: "changes" | "notes" | "nothing" = "changes",
  version: unknown = null,
): { data?: ResultOf<Name>; error?: string } {
  const key = JSON.stringify([name, input]);
  const [state, setState] = useState<{ key: string; data?: ResultOf<Name>; error?: string }>({ key });
  const reload = useRef<() => void>(() => undefined);
  useLayoutEffect(() => {
    let wanted = true;
    reload.current = serially(() =>
      call(name, input).then(
        (data) => (wanted ? setState({ key, data }) : undefined),
        // While offline the last data stays on screen, under the banner.
        (error: unknown) =>
          wanted && !(error instanceof Unreachable) ? setState({ key, error: messageOf(error) }) : undefined,
      ),
    );
    reload.current();
    return () => (wanted = false);
  }, [key, version]);
  useSignal((signal) => {
    const stale = signal.type === "changed" && (follow === "changes" || (follow === "notes" && signal.notes));
    if (stale || (signal.type === "online" && state.data === undefined)) reload.current();
  });
  return state.key === key ? state : {};
}

/** Runs what a button does, keeping its failure for display. */
export function useAction(): { run: (work: () => Promise<unknown>) => void; busy: boolean; error?: string } {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  const run = (work: () => Promise<unknown>): void => {
    if (state.busy) return;
    setState({ busy: true });
    work().then(
      () => setState({ busy: false }),
      (error: unknown) => setState({ busy: false, error: messageOf(error) }),
    );
  };
  return { ...state, run };
}

/** State that survives a change of view and a reload of the tab, so that nothing typed is lost. */
export function useKept<Value>(key: string, initial: Value): [Value, (value: Value) => void] {
  const [value, setValue] = useState<Value>(
    () => (JSON.parse(sessionStorage.getItem(key) ?? "null") as Value | null) ?? initial,
  );
  const keep = (next: Value): void => {
    setValue(next);
    sessionStorage.setItem(key, JSON.stringify(next));
  };
  return [value, keep];
}

/** The time, for texts like "2m ago". */
export function useNow(): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 5000);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}
