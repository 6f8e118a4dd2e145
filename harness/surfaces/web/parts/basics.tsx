import type { ComponentChildren, RenderableProps, VNode } from "preact";
import { clip } from "../../../lib/text.ts";
import { formatDuration, formatTime } from "../../../lib/units.ts";
import type { State } from "../../../relay/lifecycle/agent.ts";
import { useAction, useNow } from "../hooks.ts";

const FOLDED_CHARS = 400;

export function Card({
  title,
  action,
  children,
}: RenderableProps<{ title: string; action?: ComponentChildren }>): VNode {
  return (
    <section class="card">
      <div class="card-head">
        <h2>{title}</h2>
        {action}
      </div>
      {children}
    </section>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <p class="empty">
      <strong>{title}</strong>
      {children}
    </p>
  );
}

export function Problem({ text }: { text: string | undefined }): VNode | null {
  return text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null;
}

export function StateBadge({ state }: { state: State | "ended" }): VNode {
  return <span class={`badge state-${state}`}>{state.replace("-", " ")}</span>;
}

export function Ago({ at }: { at: number }): VNode {
  const elapsed = useNow() - at;
  return <time title={formatTime(at)}>{elapsed < 5000 ? "just now" : `${formatDuration(elapsed)} ago`}</time>;
}

export function Stat({ label, value }: { label: string; value: ComponentChildren }): VNode {
  return (
    <div class="stat">
      <dt>{label}</dt>
      <dd>{value}</dd>
    </div>
  );
}

interface ActProps {
  kind?: "primary" | "quiet";
  does: () => Promise<unknown>;
  label?: string;
}

/** A button that calls the daemon, and shows beside itself why that failed. */
export function Act({ kind, does, label, children }: RenderableProps<ActProps>): VNode {
  const { run, busy, error } = useAction();
  return (
    <>
      <button type="button" class={kind} aria-busy={busy} aria-label={label} data-acts onClick={() => run(does)}>
        {children}
      </button>
      <Problem text={error} />
    </>
  );
}

/** A row of a list, with what can be done to it. */
export function Item({ text, detail, children }: RenderableProps<Record<"text" | "detail", ComponentChildren>>): VNode {
  return (
    <li>
      <span>
        {text}
        <small>{detail}</small>
      </span>
      {children}
    </li>
  );
}

/** Every row has the same button, so a screen reader is also told what it acts `on`. */
export function ItemAct({ verb, on, does }: { verb: string; on: string; does: ActProps["does"] }): VNode {
  return (
    <Act kind="quiet" label={`${verb} ${on}`} does={does}>
      {verb}
    </Act>
  );
}

interface SegmentsProps {
  label?: string;
  names: string[];
  chosen: string | undefined;
  onChoose: (name: string) => void;
}

export function Segments({ label, names, chosen, onChoose }: SegmentsProps): VNode {
  return (
    <div class="segments" role={label ? "group" : undefined} aria-label={label}>
      {names.map((name) => (
        <button key={name} type="button" aria-pressed={name === chosen} onClick={() => onChoose(name)}>
          {name}
        </button>
      ))}
    </div>
  );
}

/** A text of which the first line shows, and the rest on request. */
export function Folded({ text }: { text: string }): VNode {
  const [first = "", ...rest] = text.split("\n");
  const start = clip(first, FOLDED_CHARS);
  if (!rest.length && start === first) return <p class="plain">{text}</p>;
  return (
    <details class="folded">
      <summary>{start}</summary>
      <p class="plain">{start === first ? rest.join("\n").trim() : text}</p>
    </details>
  );
}

/** Text as it is, in a box that the keyboard can scroll. */
export function Code({ children }: { children: ComponentChildren }): VNode {
  return (
    <pre class="code" tabIndex={0}>
      {children}
    </pre>
  );
}
