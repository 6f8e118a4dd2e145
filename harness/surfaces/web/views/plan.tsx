import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { formatDuration, formatTime } from "../../../lib/units.ts";
import { call } from "../api.ts";
import { type AgentProps, useNow } from "../hooks.ts";
import { Ago, Card, Empty, Item, ItemAct, Problem } from "../parts/basics.tsx";
import { Editor } from "../parts/editor.tsx";
import { Form } from "../parts/form.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Removables } from "../parts/removable.tsx";
import { HeldIntent } from "../parts/waiting.tsx";
import { useVerb } from "../reading.ts";
import { noteHref } from "../route.ts";
import { useSteady } from "../taps.ts";

/** The jobs of all agents are read, and one agent's picked from them. */
const JOBS = { read: 200, shown: 20 };

/** What an agent is to do. The intent, the pins and tasks.md are those of `main`. */
export function Plan({ agent: { name, ended } }: AgentProps): VNode {
  const isMain = name === "main";
  return (
    <div class="columns">
      <div class="stack wide">
        {isMain ? <Intent /> : <Task agent={name} />}
        {isMain && <Pins />}
      </div>
      <div class="stack wide">
        {isMain && <Tasks />}
        {!ended && <Reminders agent={name} />}
        <Jobs agent={name} />
      </div>
    </div>
  );
}

function Intent(): VNode {
  const { data: intent, reload } = useVerb("intent", {});
  const [rejected, setRejected] = useState("");
  return (
    <Card title="intent.md">
      {typeof intent?.held === "string" ? (
        <HeldIntent onReject={setRejected} />
      ) : (
        <>
          <p class="muted">
            {rejected
              ? `The rejected text is kept in ${rejected}`
              : "The agent gets a saved change at its next step, and every successor gets this text word for word."}
          </p>
          {intent && <Editor path="intent.md" saved={intent.saved} reload={reload} />}
        </>
      )}
    </Card>
  );
}

function Task({ agent }: { agent: string }): VNode {
  const { task, goal } = useVerb("assignment", { agent }, "nothing").data ?? {};
  return (
    <Card title="Task">
      <Markdown text={task ?? goal?.text ?? ""} />
    </Card>
  );
}

function Pins(): VNode {
  return (
    <Card title="Pins">
      <Removables
        items={useVerb("pins", {}).data}
        keyOf={({ text }) => text}
        describe={({ text, pinnedAt }) => ({ text, detail: `Pinned ${formatTime(pinnedAt)}` })}
        empty="Nothing is pinned"
        verb="Unpin"
        done="Unpinned"
        remove={({ id }) => call("unpin", { id })}
        restore={({ text }) => call("pin", { text })}
      />
      <Form name="pin" submit="Pin" does={(field, key) => call("pin", { text: field("text") }, { key })}>
        <input name="text" required aria-label="Text to pin" placeholder="A rule that no session may forget" />
      </Form>
    </Card>
  );
}

function Tasks(): VNode {
  const { data: list, reload } = useVerb("tasks", {}, "notes");
  // Reading the tasks counts as a change, so they follow only those of their own times.
  const times = useVerb("reminders", {})
    .data?.flatMap(({ task, dueAt }) => (task ? dueAt : []))
    .join();
  useEffect(() => void (times !== undefined && reload()), [times]);
  return (
    <Card title="Tasks" action={<a href={noteHref("tasks.md")}>Edit tasks.md</a>}>
      {list?.problems.map(({ line, problem }) => (
        <Problem key={line} text={`Line ${line}: ${problem}`} />
      ))}
      {list?.tasks.length === 0 && (
        <Empty title="No task is open">A task with a time wakes the agent when it is due.</Empty>
      )}
      <ul class="items">
        {list?.tasks.map(({ line, text, due, dueAt }) => (
          <Item key={line} text={text} detail={dueAt ? formatTime(dueAt) : (due ?? "No time")} />
        ))}
      </ul>
    </Card>
  );
}

function Reminders({ agent }: { agent: string }): VNode {
  return (
    <Card title="Reminders">
      <Removables
        items={useVerb("reminders", {}).data?.filter((each) => each.agent === agent && !each.task)}
        keyOf={({ id }) => id}
        describe={({ text, dueAt, rule, zone }) => ({
          text,
          detail: `${formatTime(dueAt ?? 0)}${rule ? ` · repeats (${rule}, ${zone})` : ""}`,
        })}
        empty="No reminder is set"
        verb="Cancel"
        done="Cancelled"
        remove={({ id }) => call("cancel_reminder", { id })}
        restore={({ id }) => call("restore_reminder", { id })}
      />
      <Form
        name={`remind ${agent}`}
        submit="Remind"
        does={(field, key) => call("remind", { when: field("when"), text: field("text"), agent }, { key })}
      >
        <input name="when" required aria-label="When" placeholder="When, e.g. in 2h" />
        <input name="text" required aria-label="Reminder" placeholder="What to do" />
      </Form>
    </Card>
  );
}

function Jobs({ agent }: { agent: string }): VNode {
  const all = useVerb("jobs", { limit: JOBS.read }).data?.filter((job) => job.agent === agent);
  const jobs = useSteady(all?.slice(-JOBS.shown), ({ id }) => id, 0);
  const now = useNow();
  const cancel = async (id: number, command: string): Promise<unknown> =>
    confirm(`End this job? That cannot be undone.\n\n${command}`) && call("cancel_job", { id });
  return (
    <Card title="Jobs">
      {all?.length === 0 && <Empty title="No job has run">A job is a long command that outlives handoffs.</Empty>}
      <ul class="items">
        {jobs.map(({ item: { id, command, startedAt, endedAt, outcome } }) => (
          <li key={id}>
            <span>
              <span class="mono">{command}</span>
              <small>
                <Ago at={startedAt} /> · {formatDuration((endedAt ?? now) - startedAt)} · {outcome ?? "running"}
              </small>
            </span>
            {!endedAt && <ItemAct verb="Cancel" on={command} does={() => cancel(id, command)} />}
          </li>
        ))}
      </ul>
    </Card>
  );
}
