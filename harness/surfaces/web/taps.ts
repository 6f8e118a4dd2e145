import { useRef } from "preact/hooks";
import { useNow } from "./hooks.ts";

/** Longer than a double tap, and than it takes to see that something else is under the finger. */
const SETTLE_MS = 800;
const JITTER_PX = 4;

interface Place {
  x: number;
  y: number;
  label: string;
}

/** A button marked `data-acts` takes no tap just after it has appeared, moved or come to mean something else. */
export function guardTaps(root: HTMLElement): void {
  const places = new WeakMap<Element, Place>();
  const timers = new WeakMap<Element, ReturnType<typeof setTimeout>>();
  const moved = (): Element[] =>
    [...root.querySelectorAll("[data-acts]")].filter((button) => {
      const { x, y } = button.getBoundingClientRect();
      const [before, label] = [places.get(button), `${button.getAttribute("aria-label")} ${button.textContent}`];
      places.set(button, { x, y, label });
      return before?.label !== label || Math.hypot(x - before.x, y - before.y) > JITTER_PX;
    });
  const holdMoved = (): void => {
    for (const button of moved()) {
      button.setAttribute("aria-disabled", "true");
      clearTimeout(timers.get(button));
      timers.set(
        button,
        setTimeout(() => button.removeAttribute("aria-disabled"), SETTLE_MS),
      );
    }
  };
  // After any other observer, which may scroll.
  new MutationObserver(() => queueMicrotask(holdMoved)).observe(root, {
    subtree: true,
    childList: true,
    characterData: true,
    attributeFilter: ["open"],
  });
  // What the owner moves themselves does not count.
  for (const type of ["scroll", "resize"]) addEventListener(type, moved, { capture: true, passive: true });
  const refuse = (event: MouseEvent): void => {
    if (!event.detail || !(event.target as Element).closest("[data-acts][aria-disabled]")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  root.addEventListener("click", refuse, { capture: true });
}

export interface Steady<Item> {
  key: string | number;
  item: Item;
  isGone: boolean;
}

/** A list in which nothing changes its place: a new item comes last, and one that has gone stays for `keptMs`. */
export function useSteady<Item>(
  items: Item[] | undefined,
  keyOf: (item: Item) => string | number,
  keptMs: number,
): Steady<Item>[] {
  const now = useNow();
  const rows = useRef(new Map<string | number, { item: Item; goneAt?: number }>()).current;
  if (items) {
    for (const row of rows.values()) row.goneAt ??= now;
    for (const item of items) rows.set(keyOf(item), { item });
    for (const [key, { goneAt = Infinity }] of rows) if (now - goneAt >= keptMs) rows.delete(key);
  }
  return [...rows].map(([key, { item, goneAt }]) => ({ key, item, isGone: goneAt !== undefined }));
}
