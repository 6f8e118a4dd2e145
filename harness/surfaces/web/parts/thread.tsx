import type { RenderableProps, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

const NEAR_PX = 40;

/** All that has been shown, so that what is being read stays when the newest page no longer holds it. */
export function useGathered<Item>(page: Item[] | undefined, keyOf: (item: Item) => string | number): Item[] {
  const all = useRef<Item[]>([]);
  return useMemo(() => {
    if (!page) return all.current;
    const keys = new Set(page.map(keyOf));
    // With no item in common, some between the two were missed.
    const overlap = all.current.findIndex((item) => page[0] && keyOf(item) === keyOf(page[0]));
    all.current = [...all.current.slice(0, Math.max(0, overlap)).filter((item) => !keys.has(keyOf(item))), ...page];
    return all.current;
  }, [page]);
}

interface ThreadProps {
  label: string;
  /** These change when something is added at the start, and at the end. */
  first: unknown;
  last: unknown;
  onEarlier?: () => void;
}

/** Lines that are read from the end. It follows new ones only while its end is in view. */
export function Thread({ label, first, last, onEarlier, children }: RenderableProps<ThreadProps>): VNode {
  const box = useRef<HTMLDivElement>(null);
  const known = useRef({ first, last, height: 0, isAtEnd: true }).current;
  const [hasNew, setHasNew] = useState(false);
  const toEnd = (): void => box.current?.scrollTo(0, box.current.scrollHeight);
  const look = ({ scrollHeight, scrollTop, clientHeight }: HTMLElement, height = scrollHeight): void => {
    known.isAtEnd = height - scrollTop - clientHeight < NEAR_PX;
  };
  // The owner may have scrolled since the last event that said so.
  if (box.current) look(box.current, Math.min(known.height, box.current.scrollHeight));
  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement;
    if (known.isAtEnd) toEnd();
    else if (known.first !== first) element.scrollTop += element.scrollHeight - known.height;
    else if (known.last !== last) setHasNew(true);
    Object.assign(known, { first, last, height: element.scrollHeight });
  });
  const onScroll = (): void => {
    look(box.current as HTMLDivElement);
    if (known.isAtEnd) setHasNew(false);
  };
  return (
    <div class="thread-box">
      <div ref={box} class="thread" role="log" aria-label={label} tabIndex={0} onScroll={onScroll}>
        {onEarlier && (
          <button type="button" class="quiet" onClick={onEarlier}>
            Show earlier ones
          </button>
        )}
        {children}
      </div>
      {hasNew && (
        <button type="button" class="primary newer" onClick={toEnd}>
          Show the newest
        </button>
      )}
    </div>
  );
}
