import type { VNode } from "preact";
import { formatDuration } from "../../../lib/units.ts";
import { call } from "../api.ts";
import { useNow, useVerb, type ViewProps } from "../hooks.ts";
import { Ago, Card, Empty, Form, Item, ItemAct, Problem } from "../parts/basics.tsx";
import { hrefOf } from "../route.ts";

export function Plan({ agent: { name } }: ViewProps): VNode {
  const reminders = useVerb("reminders", {}).data?.filter(({ agent }) => agent === name);
  const list = useVerb("tasks", {}, "notes", reminders?.map(({ dueAt }) => dueAt).join()).data;
  const jobs = useVerb("jobs", {}).data?.filter(({ agent }) => agent === name);
  const timed = reminders?.filter(({ task }) => !task);
  const now = useNow();
  return (
    <div class="stack wide">
      <Card title="Tasks" action={<a href={hrefOf(name, "knowledge", "tasks.md")}>Edit tasks.md</a>}>
        {list?.problems.map(({ line, problem }) => (
          <Problem key={line} text={`Line ${line}: ${problem}`} />
        ))}
        {list?.tasks.length === 0 && (
          <Empty title="No task is open">A task with a time wakes the agent when it is due.</Empty>
        )}
        <ul class="items">
          {list?.tasks.map(({ line, text, due }) => (
            <Item key={line} text={text} detail={due ?? "No time"} />
          ))}
        </ul>
      </Card>
      <Card title="Reminders">
        {timed?.length === 0 && <Empty title="No reminder is set" />}
        <ul class="items">
          {timed?.map(({ id, text, due, rule }) => (
            <Item key={id} text={text} detail={rule ? `${due} · repeats (${rule})` : due}>
              <ItemAct verb="Cancel" on={text} does={() => call("cancel_reminder", { id })} />
            </Item>
          ))}
        </ul>
        <Form
          submit="Remind"
          does={(field) => call("remind", { when: field("when"), text: field("text"), agent: name })}
        >
          <input name="when" required aria-label="When" placeholder="When, e.g. in 2h" />
          <input name="text" required aria-label="Reminder" placeholder="What to do" />
        </Form>
      </Card>
      <Card title="Jobs">
        {jobs?.length === 0 && <Empty title="No job has run">A job is a long command that outlives handoffs.</Empty>}
        <ul class="items">
          {jobs?.toReversed().map(({ id, command, startedAt, endedAt, outcome }) => (
            <li key={id}>
              <span>
                <span class="mono">{command}</span>
                <small>
                  <Ago at={startedAt} /> · {formatDuration((endedAt ?? now) - startedAt)} · {outcome ?? "running"}
                </small>
              </span>
              {!endedAt && <ItemAct verb="Cancel" on={command} does={() => call("cancel_job", { id })} />}
            </li>
          ))}
        </ul>
      </Card>
    </div>
  );
}
