import { useLayoutEffect, useMemo, useReducer } from "preact/hooks";
import { type Action, useAction } from "./hooks.ts";

type Change<Value> = (change: Value | ((now: Value) => Value)) => void;

export function isKept(name: string): boolean {
  return sessionStorage.getItem(name) !== null;
}

/** State that survives a change of view and a reload of the tab. It may be changed after its view has gone. */
export function useKept<Value>(name: string, initial: Value): [Value, Change<Value>] {
  const [version, changed] = useReducer<number, unknown>((count) => count + 1, 0);
  const read = (): Value => (JSON.parse(sessionStorage.getItem(name) ?? "null") as Value | null) ?? initial;
  useLayoutEffect(() => {
    addEventListener(`kept ${name}`, changed);
    return () => removeEventListener(`kept ${name}`, changed);
  }, [name]);
  const keep: Change<Value> = (change) => {
    const next = change instanceof Function ? change(read()) : change;
    if (next === null) sessionStorage.removeItem(name);
    else sessionStorage.setItem(name, JSON.stringify(next));
    dispatchEvent(new Event(`kept ${name}`));
  };
  return [useMemo(read, [name, version]), keep];
}

export interface Draft<Content> extends Omit<Action, "run"> {
  content: Content;
  edit: (change: (now: Content) => Content) => void;
  /** `send` gets a key that is the same for as long as the content is. The draft is emptied once it has succeeded. */
  submit: (send: (content: Content, key: string) => Promise<unknown>) => void;
}

export function newKey(): string {
  return `${Date.now()}-${Math.random()}`;
}

/** What every form keeps its input in, so that none is lost, and none is sent twice after a lost reply. */
export function useDraft<Content>(name: string, blank: Content): Draft<Content> {
  const [draft, keep] = useKept<{ content: Content; id: string } | null>(`form ${name}`, null);
  const { run, ...action } = useAction();
  const edit: Draft<Content>["edit"] = (change) =>
    keep((now) => ({ id: now?.id ?? newKey(), content: change(now?.content ?? blank) }));
  const submit: Draft<Content>["submit"] = (send) =>
    run(async () => {
      const sent = draft ?? { id: newKey(), content: blank };
      const text = JSON.stringify(sent.content);
      keep(sent);
      await send(sent.content, `${sent.id}-${digestOf(text)}`);
      // What was typed while it was on its way is a new draft.
      keep((now) => (now && JSON.stringify(now.content) !== text ? { ...now, id: newKey() } : null));
    });
  return { ...action, content: draft?.content ?? blank, edit, submit };
}

/** FNV-1a. A page that is served over plain HTTP has no `crypto.subtle`. */
function digestOf(text: string): string {
  const hash = new TextEncoder().encode(text).reduce((sum, byte) => Math.imul(sum ^ byte, 16_777_619), 2_166_136_261);
  return `${text.length}-${hash >>> 0}`;
}
