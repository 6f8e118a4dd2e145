import { type ComponentChildren, Fragment, type VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { DiffLine } from "../diffing.ts";
import { Problem } from "./basics.tsx";

const STEP = 1000;
const SIGNS = { added: "+", removed: "−", same: "", meta: "" };

type Diffing = typeof import("../diffing.ts");

interface Comments {
  /** Makes each line's number a button. */
  onLine?: (line: DiffLine) => void;
  below?: (line: DiffLine) => ComponentChildren;
}

export function Patch({ text, ...comments }: { text: string } & Comments): VNode {
  return <Lines make={({ linesOfPatch }) => linesOfPatch(text)} from={[text]} {...comments} />;
}

export function Diff({ before, after }: { before: string; after: string }): VNode {
  return <Lines make={({ linesBetween }) => linesBetween(before, after)} from={[before, after]} />;
}

interface LinesProps extends Comments {
  make: (library: Diffing) => DiffLine[];
  from: string[];
}

function Lines({ make, from, onLine, below }: LinesProps): VNode {
  const [library, setLibrary] = useState<Diffing | "failed" | undefined>(undefined);
  const [count, setCount] = useState(STEP);
  useLayoutEffect(() => void import("../diffing.ts").then(setLibrary, () => setLibrary("failed")), []);
  const lines = useMemo(() => (typeof library === "object" ? make(library) : []), [library, ...from]);
  if (library === "failed") return <Problem text="The change cannot be shown. Reload the page." />;
  const firstNumbered = lines.find(({ number }) => number);
  return (
    <div class="diff" tabIndex={onLine ? undefined : 0} onKeyDown={onLine && stepThroughLines}>
      {lines.slice(0, count).map((line, index) => (
        <Fragment key={index}>
          <div class={`line ${line.kind}`}>
            {onLine && line.number ? (
              <button
                type="button"
                class="number"
                tabIndex={line === firstNumbered ? 0 : -1}
                aria-label={`Comment on ${line.kind === "removed" ? "removed " : ""}line ${line.number}`}
                onClick={() => onLine(line)}
              >
                {line.number}
              </button>
            ) : (
              firstNumbered && <span class="number">{line.number}</span>
            )}
            <span class="sign">{SIGNS[line.kind]}</span>
            <span>{line.text}</span>
          </div>
          {below?.(line)}
        </Fragment>
      ))}
      {lines.length > count && (
        <button type="button" class="quiet" onClick={() => setCount(count + STEP)}>
          Show more of the other {lines.length - count} lines
        </button>
      )}
    </div>
  );
}

/** A file is one stop of the Tab key, and the arrows move within it. */
function stepThroughLines(event: KeyboardEvent): void {
  const buttons = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>("button.number")];
  const at = buttons.indexOf(event.target as HTMLElement);
  const next = at >= 0 && buttons[at + ({ ArrowDown: 1, ArrowUp: -1 }[event.key] ?? Number.NaN)];
  if (!next) return;
  event.preventDefault();
  next.focus();
}
