import type { ComponentChildren, RenderableProps, VNode } from "preact";
import { formatDuration, formatTime } from "../../../lib/units.ts";
import type { State } from "../../../relay/lifecycle/agent.ts";
import { useAction, useNow } from "../hooks.ts";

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

export function StateBadge({ state }: { state: State }): VNode {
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
      <button type="button" class={kind} aria-busy={busy} aria-label={label} onClick={() => run(does)}>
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

export type Submit = (field: (name: string) => string) => Promise<unknown>;

/** A form of named fields. It is emptied once `does` has succeeded, and only then. */
export function Form({ submit, does, children }: RenderableProps<{ submit: string; does: Submit }>): VNode {
  const { run, busy, error } = useAction();
  const send = (event: Event): void => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    const fields = new FormData(form);
    run(() => does((name) => fields.get(name) as string).then(() => form.reset()));
  };
  return (
    <form class="row" onSubmit={send}>
      {children}
      <button type="submit" aria-busy={busy}>
        {submit}
      </button>
      <Problem text={error} />
    </form>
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
