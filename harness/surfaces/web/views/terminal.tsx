import type { Terminal as Screen } from "@xterm/xterm";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type AgentProps, useConnection } from "../hooks.ts";
import { Code, Empty } from "../parts/basics.tsx";
import { useLookup } from "../reading.ts";

const PEEK_MS = 5000;

/** Keys that a phone's keyboard lacks. */
const KEYS = { Esc: "\x1b", Tab: "\t", Up: "\x1b[A", Down: "\x1b[B", Enter: "\r" };

export function Terminal({ agent: { name, ended } }: AgentProps): VNode {
  return ended ? <Empty title={`${name} has ended, and has no terminal`} /> : <Pane name={name} />;
}

function Pane({ name }: { name: string }): VNode {
  const connection = useConnection();
  const box = useRef<HTMLDivElement>(null);
  const screen = useRef<Screen | undefined>(undefined);
  const [closed, setClosed] = useState<{ reason: string; unavailable: boolean } | undefined>(undefined);
  const [typing, setTyping] = useState(false);
  const [attempt, setAttempt] = useState(0);
  const take = (taken: boolean): void => {
    connection.send({ type: "keyboard", taken });
    setTyping(taken);
    if (screen.current) screen.current.options.disableStdin = !taken;
    if (taken) screen.current?.focus();
  };

  const press = (data: string): void => {
    connection.send({ type: "terminal-input", data });
    screen.current?.focus();
  };

  useEffect(() => {
    let stop: (() => void) | undefined;
    let wanted = true;
    void import("../screen.ts").then(({ openScreen }) => {
      if (!wanted) return;
      stop = connection.listen((signal) => {
        if (signal.type === "online") connection.send({ type: "terminal-open", agent: name });
        if (signal.type === "terminal-output") screen.current?.write(signal.data);
        if (signal.type === "terminal-closed") setClosed(signal);
        if (signal.type === "offline" || signal.type === "terminal-closed") take(false);
        if (signal.type !== "terminal-open" || !box.current) return;
        setClosed(undefined);
        screen.current?.dispose();
        const opened = (screen.current = openScreen(box.current, signal.cols, signal.rows));
        opened.onData((data) => connection.send({ type: "terminal-input", data }));
        // Tab must be able to leave: always while watching, and with Shift while typing.
        opened.attachCustomKeyEventHandler(
          (event) => !opened.options.disableStdin && !(event.key === "Tab" && event.shiftKey),
        );
      });
      connection.send({ type: "terminal-open", agent: name });
    });
    return () => {
      wanted = false;
      stop?.();
      connection.send({ type: "terminal-close" });
      screen.current?.dispose();
      screen.current = undefined;
    };
  }, [attempt]);

  if (closed?.unavailable) {
    return (
      <div class="stack">
        <p class="notice">{closed.reason} This is the screen's text.</p>
        <Peek agent={name} />
      </div>
    );
  }
  return (
    <div class="stack">
      <div class="row">
        {closed ? (
          <button type="button" onClick={() => setAttempt(attempt + 1)}>
            Connect again
          </button>
        ) : (
          <button type="button" class={typing ? undefined : "primary"} onClick={() => take(!typing)}>
            {typing ? "Release the keyboard" : "Take the keyboard"}
          </button>
        )}
        {typing &&
          Object.entries(KEYS).map(([key, data]) => (
            <button key={key} type="button" onClick={() => press(data)}>
              {key}
            </button>
          ))}
        <span class="muted" role="status">
          {closed?.reason ??
            (typing ? "What you type goes to the agent. Shift+Tab leaves the terminal." : "You are only watching.")}
        </span>
      </div>
      <div ref={box} class={`terminal-box ${typing ? "typing" : ""}`} />
    </div>
  );
}

function Peek({ agent }: { agent: string }): VNode {
  const { data, error, reload } = useLookup("peek", { agent });
  useEffect(() => {
    const timer = setInterval(() => void reload(), PEEK_MS);
    return () => clearInterval(timer);
  }, []);
  return <Code>{data?.screen ?? error}</Code>;
}
