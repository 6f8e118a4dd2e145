import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { messageOf } from "../../../lib/errors.ts";
import { call } from "../api.ts";
import { newKey, useDraft } from "../drafts.ts";
import { Problem } from "./basics.tsx";

const MAX_FILE_BYTES = 20 << 20;
const UPLOAD_MS = 10 * 60_000;

/** A file is uploaded when it is picked, so that the draft has only its path to keep. */
interface Attachment {
  id: string;
  name: string;
  path?: string;
  problem?: string;
}

export function Composer({ agent }: { agent: string }): VNode {
  const draft = useDraft<{ text: string; files: Attachment[] }>(`message ${agent}`, { text: "", files: [] });
  const { text, files } = draft.content;
  const picker = useRef<HTMLInputElement>(null);
  const [uploading, setUploading] = useState<string[]>([]);
  const editFiles = (change: (now: Attachment[]) => Attachment[]): void =>
    draft.edit((now) => ({ ...now, files: change(now.files) }));
  const attach = async (file: File): Promise<void> => {
    const id = newKey();
    setUploading((now) => [...now, id]);
    editFiles((now) => [...now, { id, name: file.name }]);
    const outcome = await upload(file, id).catch((error: unknown) => ({ problem: messageOf(error) }));
    editFiles((now) => now.map((each) => (each.id === id ? { ...each, ...outcome } : each)));
    setUploading((now) => now.filter((each) => each !== id));
  };
  const send = (event: Event): void => {
    event.preventDefault();
    if (!text.trim() && !files.length) return;
    draft.submit(async (_, key) => {
      const missing = files.find(({ path }) => !path);
      if (missing) throw new Error(`Nothing was sent, since ${missing.name} is not uploaded.`);
      const lines = [text, ...files.map(({ path }) => `Attached: ${path}`)];
      await call("send", { to: agent, key, text: lines.join("\n").trim() });
    });
  };
  const sendsOnEnter = !matchMedia("(pointer: coarse)").matches;
  return (
    <form class="composer stack" onSubmit={send}>
      <Problem text={draft.error} />
      {files.map(({ id, name, path, problem = "" }) => (
        <div key={id} class="row">
          <button
            type="button"
            aria-label={`Remove ${name}`}
            onClick={() => editFiles((now) => now.filter((each) => each.id !== id))}
          >
            {name} ×
          </button>
          {!path &&
            (uploading.includes(id) ? (
              <span class="muted">Uploading…</span>
            ) : (
              <Problem text={`It is not uploaded. ${problem || "Remove it, and attach it again."}`} />
            ))}
        </div>
      ))}
      <div class="row">
        <textarea
          aria-label="Message"
          placeholder={`Message ${agent}`}
          readOnly={draft.busy}
          rows={Math.min(8, text.split("\n").length)}
          value={text}
          onInput={({ currentTarget: { value } }) => draft.edit((now) => ({ ...now, text: value }))}
          onKeyDown={(event) =>
            sendsOnEnter && event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)
          }
        />
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget }) => {
            for (const file of currentTarget.files ?? []) void attach(file);
            currentTarget.value = "";
          }}
        />
        <button type="button" onClick={() => picker.current?.click()}>
          Attach
        </button>
        <button type="submit" class="primary" aria-busy={draft.busy}>
          Send
        </button>
      </div>
    </form>
  );
}

async function upload(file: File, key: string): Promise<{ path: string }> {
  if (file.size > MAX_FILE_BYTES) throw new Error("It is larger than 20 MB. Put it in the project and send its path.");
  const address = await new Promise<string>((resolve, reject) => {
    const reader = Object.assign(new FileReader(), {
      onload: () => resolve(reader.result as string),
      onerror: () => reject(reader.error),
    });
    reader.readAsDataURL(file);
  });
  const input = { name: file.name, base64: address.split("base64,")[1] ?? "" };
  const attempt = (): Promise<{ path: string }> => call("upload", input, { key, timeoutMs: UPLOAD_MS });
  return attempt().catch(attempt);
}
