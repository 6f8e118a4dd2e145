import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call } from "../api.ts";
import { isKept, useKept } from "../drafts.ts";
import { Act } from "./basics.tsx";
import { Diff } from "./diff.tsx";

interface EditorProps {
  path: string;
  /** Null for a note that does not exist. */
  saved: string | null;
  /** Brings `saved` up to date. */
  reload: () => Promise<void>;
  onSaved?: () => void;
  onCancel?: () => void;
}

export function hasDraft(path: string): boolean {
  return isKept(`draft ${path}`);
}

/** Edits one note. A save over a text that changed meanwhile shows both, and writes nothing until the owner has seen that. */
export function Editor({ path, saved, reload, onSaved, onCancel }: EditorProps): VNode {
  const [draft, setDraft] = useKept<{ text: string; base: string | null } | null>(`draft ${path}`, null);
  const [theirs, setTheirs] = useState<string | undefined>(undefined);
  const [lastSave, setLastSave] = useState<string | undefined>(undefined);
  const { text, base } = draft ?? { text: saved ?? "", base: saved };
  const save = async (over: string | null): Promise<void> => {
    const result = await call("kb_save", { path, text, base: over });
    setTheirs(result.saved ? undefined : result.current);
    if (!result.saved) return;
    await reload();
    setLastSave(text);
    // What was typed meanwhile stays.
    setDraft((now) => (now && now.text !== text ? { ...now, base: text } : null));
    if (!hasDraft(path)) onSaved?.();
  };
  const merge = async (other: string): Promise<void> => {
    const { merged } = await import("../diffing.ts");
    setDraft({ text: merged(base ?? "", other, text), base: other });
    setTheirs(undefined);
  };
  const discard = async (): Promise<void> => {
    if (draft && !confirm(`Discard your changes to ${path}?`)) return;
    setDraft(null);
    onCancel?.();
  };
  return (
    <div class="stack">
      <textarea
        class="source"
        aria-label={path}
        rows={Math.min(30, Math.max(10, text.split("\n").length + 2))}
        value={text}
        onInput={(event) => setDraft({ text: event.currentTarget.value, base })}
      />
      {theirs === undefined ? (
        <div class="row">
          <Act kind="primary" does={() => save(base)}>
            Save
          </Act>
          {(draft || onCancel) && <Act does={discard}>{draft ? "Discard changes" : "Cancel"}</Act>}
          <span class="muted" role="status">
            {draft ? "Not saved yet" : lastSave === saved && "Saved"}
          </span>
        </div>
      ) : (
        <div class="notice stack" role="alert">
          <p>
            <strong>{path} changed while you were editing, so nothing was saved.</strong> Lines with − are only in the
            file, and lines with + only in yours.
          </p>
          <Diff before={theirs} after={text} />
          <div class="row">
            <Act kind="primary" does={() => merge(theirs)}>
              Put both in the editor
            </Act>
            <Act does={() => save(theirs)}>Save mine over it</Act>
            <button type="button" onClick={() => setTheirs(undefined)}>
              Cancel
            </button>
          </div>
        </div>
      )}
    </div>
  );
}
