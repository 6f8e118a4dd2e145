import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { useSteady } from "../taps.ts";
import { Empty, ItemAct } from "./basics.tsx";

const UNDO_MS = 10 * 60_000;

interface Removal<Item> {
  /** The button's word, and what the item is afterwards. */
  verb: string;
  done: string;
  remove: (item: Item) => Promise<unknown>;
  restore: (item: Item) => Promise<unknown>;
}

interface Description {
  text: string;
  detail?: ComponentChildren;
}

interface RemovablesProps<Item> extends Removal<Item> {
  items: Item[] | undefined;
  keyOf: (item: Item) => string | number;
  describe: (item: Item) => Description;
  empty: string;
}

/** A list whose items can be removed. One that is stays in its place, with a way to bring it back. */
export function Removables<Item>({ items, keyOf, describe, empty, ...removal }: RemovablesProps<Item>): VNode {
  const rows = useSteady(items, keyOf, UNDO_MS);
  if (items && !rows.length) return <Empty title={empty} />;
  return (
    <ul class="items">
      {rows.map(({ key, item, isGone }) => (
        <Removable key={key} item={item} isGone={isGone} {...describe(item)} {...removal} />
      ))}
    </ul>
  );
}

function Removable<Item>(props: Removal<Item> & Description & { item: Item; isGone: boolean }): VNode {
  const { item, isGone, text, detail, verb, done, remove, restore } = props;
  const [isOurs, setOurs] = useState(false);
  const removeHere = (): Promise<unknown> => {
    setOurs(true);
    return remove(item);
  };
  return (
    <li class={isGone ? "removable gone" : "removable"}>
      <span>
        <span class="plain">{text}</span>
        <small>{isGone ? (isOurs ? done : "Gone") : detail}</small>
      </span>
      {!isGone && <ItemAct verb={verb} on={text} does={removeHere} />}
      {isGone && isOurs && <ItemAct verb="Undo" on={text} does={() => restore(item)} />}
    </li>
  );
}
