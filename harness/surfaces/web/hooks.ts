import { createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../lib/errors.ts";
import type { AgentStatus, Status } from "../../verbs/status.ts";
import type { Connection, Signal } from "./connection.ts";
import type { Route } from "./route.ts";

export const Link = createContext<Connection | undefined>(undefined);

export interface HomeProps {
  status: Status;
  route: Route;
}

export interface AgentProps extends HomeProps {
  agent: AgentStatus;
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

export interface Action {
  run: (work: () => Promise<unknown>) => void;
  busy: boolean;
  error?: string;
}

/** Runs what a button does, keeping its failure for display. */
export function useAction(): Action {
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

/** The time, for texts like "2m ago". */
export function useNow(): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 5000);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}
