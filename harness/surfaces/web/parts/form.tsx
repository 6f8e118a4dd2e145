import type { RenderableProps, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useDraft } from "../drafts.ts";
import { Problem } from "./basics.tsx";

/** `field` is empty for a box that is not ticked. The call that `key` goes with is carried out once. */
export type Submit = (field: (name: string) => string, key: string) => Promise<unknown>;

interface FormProps {
  /** What its draft is kept under. */
  name: string;
  submit: string;
  does: Submit;
  /** It acts though nothing was typed, so a stray tap must not reach it. */
  guarded?: boolean;
}

/** A form of named fields. They are emptied once `does` has succeeded, and only then. */
export function Form({ name, submit, does, guarded, children }: RenderableProps<FormProps>): VNode {
  const draft = useDraft<Record<string, string>>(name, {});
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    for (const field of form.current?.querySelectorAll<HTMLInputElement>("[name]") ?? []) {
      const value = draft.content[field.name] ?? "";
      if (field.type === "checkbox") field.checked = !!value;
      else if (field.value !== value) field.value = value;
    }
  }, [draft.content]);
  const send = (event: Event): void => {
    event.preventDefault();
    draft.submit((fields, key) => does((field) => fields[field] ?? "", key));
  };
  const read = (): Record<string, string> =>
    Object.fromEntries(new FormData(form.current as HTMLFormElement)) as Record<string, string>;
  return (
    <form ref={form} class="row" onInput={() => draft.edit(read)} onSubmit={send}>
      {children}
      <button type="submit" aria-busy={draft.busy} data-acts={guarded}>
        {submit}
      </button>
      <Problem text={draft.error} />
    </form>
  );
}
