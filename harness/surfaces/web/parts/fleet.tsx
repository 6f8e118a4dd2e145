import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { ResultOf } from "../../../verbs/index.ts";
import { call } from "../api.ts";
import { isKept } from "../drafts.ts";
import { useVerb } from "../reading.ts";
import { Act, Ago, Card, Item } from "./basics.tsx";
import { Form, type Submit } from "./form.tsx";
import { Removables } from "./removable.tsx";

/** A worktree may have to be prepared first. */
const SPAWN_MS = 30 * 60_000;

export function Spawn(): VNode {
  const [isOpen, setOpen] = useState(() => isKept("form spawn"));
  const spawn: Submit = (field, key) =>
    call(
      "spawn",
      { prompt: field("task"), name: field("name") || undefined, worktree: !!field("worktree"), key },
      { timeoutMs: SPAWN_MS },
    );
  return (
    <details class="drawer" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>Spawn an agent</summary>
      <Form name="spawn" submit="Spawn" does={spawn}>
        <textarea name="task" required rows={2} aria-label="Task" placeholder="Its task" class="whole" />
        <input name="name" aria-label="Name" placeholder="Name, if you like" />
        <label class="check">
          <input type="checkbox" name="worktree" /> In its own worktree
        </label>
      </Form>
    </details>
  );
}

export function Prune(): VNode {
  const [pruned, setPruned] = useState<ResultOf<"prune"> | undefined>(undefined);
  return (
    <div class="row">
      <Act does={() => call("prune", {}).then(setPruned)}>Prune worktrees</Act>
      {pruned && (
        <p class="notice plain whole" role="status">
          {[
            `Removed: ${pruned.removed.map(({ branch }) => branch).join(", ") || "none"}`,
            ...pruned.kept.map(({ branch, why }) => `Kept ${branch}: ${why}`),
          ].join("\n")}
        </p>
      )}
    </div>
  );
}

/** The open asks: all, or those from and to one agent. */
export function Asks({ agent }: { agent?: string }): VNode | null {
  const asks = useVerb("asks", {}).data?.filter(({ from, to }) => !agent || from === agent || to === agent);
  if (!asks?.length) return null;
  return (
    <Card title="Open asks">
      <ul class="items">
        {asks.map(({ id, from, to, text, storedAt, deliveredAt }) => (
          <Item
            key={id}
            text={text}
            detail={
              <>
                {from} asks {to} · <Ago at={storedAt} /> · {deliveredAt ? "delivered" : "stored"}
              </>
            }
          />
        ))}
      </ul>
    </Card>
  );
}

export function Watches(): VNode | null {
  const watches = useVerb("watches", {}).data;
  const hadAny = useRef(false);
  hadAny.current ||= !!watches?.length;
  if (!hadAny.current) return null;
  return (
    <Card title="Watched pull requests">
      <Removables
        items={watches}
        keyOf={({ agent, url }) => `${agent} ${url}`}
        describe={({ agent, url }) => ({
          text: url,
          detail: (
            <>
              {agent} ·{" "}
              <a href={url} target="_blank" rel="noreferrer">
                Open
              </a>
            </>
          ),
        })}
        empty="None is watched"
        verb="Unwatch"
        done="No longer watched"
        remove={({ agent, url }) => call("unwatch", { agent, url })}
        restore={({ agent, url, green }) => call("watch_pr", { agent, url, green: !!green })}
      />
    </Card>
  );
}
