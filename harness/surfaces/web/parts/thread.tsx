import type { RenderableProps, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

const NEAR_PX = 80;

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
  const ends = useRef({ first, last });
  ends.current = { first, last };
  const [hasNew, setHasNew] = useState(false);
  const toEnd = (): void => box.current?.scrollTo(0, box.current.scrollHeight);
  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement;
    let known = { ...ends.current, height: 0 };
    // A line may grow long after it was drawn, as when its diff has loaded.
    const observer = new MutationObserver(() => {
      if (isAtEnd(element, known.height)) toEnd();
      else if (known.first !== ends.current.first) element.scrollTop += element.scrollHeight - known.height;
      else if (known.last !== ends.current.last) setHasNew(true);
      known = { ...ends.current, height: element.scrollHeight };
    });
    observer.observe(element, { subtree: true, childList: true, characterData: true });
    toEnd();
    known.height = element.scrollHeight;
    return () => observer.disconnect();
  }, []);
  const onScroll = (): void => {
    if (isAtEnd(box.current as HTMLDivElement)) setHasNew(false);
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

/** With a `height`, whether the end was in view while the content was that high. */
function isAtEnd({ scrollHeight, scrollTop, clientHeight }: HTMLElement, height = scrollHeight): boolean {
  return Math.min(height, scrollHeight) - scrollTop - clientHeight < NEAR_PX;
}
