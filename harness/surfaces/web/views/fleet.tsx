import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ResultOf } from "../../../verbs/index.ts";
import type { AgentStatus } from "../../../verbs/status.ts";
import { call } from "../api.ts";
import { useVerb, type ViewProps } from "../hooks.ts";
import { Act, Ago, Card, Empty, Form, ItemAct, StateBadge, type Submit } from "../parts/basics.tsx";
import { hrefOf } from "../route.ts";

export function Fleet({ status }: ViewProps): VNode {
  const asks = useVerb("asks", {}).data;
  const watches = useVerb("watches", {}).data;
  const [pruned, setPruned] = useState<ResultOf<"prune"> | undefined>(undefined);
  // The key changes only after a spawn, so that trying again after a lost reply starts one agent.
  const [key, setKey] = useState(() => String(Math.random()));
  const spawn: Submit = async (field) => {
    await call("spawn", {
      prompt: field("task"),
      name: field("name") || undefined,
      worktree: !!field("worktree"),
      key,
    });
    setKey(String(Math.random()));
  };
  return (
    <div class="stack wide">
      <Card
        title="Agents"
        action={
          <Act kind="quiet" does={() => call("prune", {}).then(setPruned)}>
            Prune worktrees
          </Act>
        }
      >
        <ul class="items">
          {status.agents.map((agent) => (
            <Member key={agent.name} agent={agent} />
          ))}
        </ul>
        {pruned && (
          <p class="notice plain" role="status">
            {[
              `Removed: ${pruned.removed.map(({ branch }) => branch).join(", ") || "none"}`,
              ...pruned.kept.map(({ branch, why }) => `Kept ${branch}: ${why}`),
            ].join("\n")}
          </p>
        )}
      </Card>
      <Card title="Spawn an agent">
        <Form submit="Spawn" does={spawn}>
          <textarea name="task" required rows={2} aria-label="Task" placeholder="Its task" class="whole" />
          <input name="name" aria-label="Name" placeholder="Name, if you like" />
          <label class="check">
            <input type="checkbox" name="worktree" /> In its own worktree
          </label>
        </Form>
      </Card>
      <Card title="Open asks">
        {asks?.length === 0 && <Empty title="No ask is open">An ask stays here until its agent has answered.</Empty>}
        <ul class="items">
          {asks?.map(({ id, from, to, text, storedAt, deliveredAt }) => (
            <li key={id}>
              <span>
                {text}
                <small>
                  {from} asks {to} · <Ago at={storedAt} /> · {deliveredAt ? "delivered" : "stored"}
                </small>
              </span>
            </li>
          ))}
        </ul>
      </Card>
      {!!watches?.length && (
        <Card title="Watched pull requests">
          <ul class="items">
            {watches.map(({ id, agent, url }) => (
              <li key={id}>
                <span>
                  <a href={url} rel="noreferrer">
                    {url}
                  </a>
                  <small>{agent}</small>
                </span>
                <ItemAct verb="Unwatch" on={url} does={() => call("unwatch", { agent, url })} />
              </li>
            ))}
          </ul>
        </Card>
      )}
    </div>
  );
}

function Member({ agent }: { agent: AgentStatus }): VNode {
  const { name, state, task, parent, branch, generation, context } = agent;
  const facts = [
    `generation ${generation}`,
    context.percent && `${context.percent}% full`,
    parent && `spawned by ${parent}`,
    branch,
  ];
  const endAgent = async (): Promise<unknown> =>
    confirm(`End ${name}? Its worktree and branch stay.`) && call("kill", { agent: name });
  return (
    <li>
      <span>
        <a href={hrefOf(name, "now")}>{name}</a> <StateBadge state={state} />
        {task && <p>{task}</p>}
        <small>{facts.filter(Boolean).join(" · ")}</small>
      </span>
      <a href={hrefOf(name, "terminal")} aria-label={`Terminal of ${name}`}>
        Terminal
      </a>
      {task && <ItemAct verb="End" on={name} does={endAgent} />}
    </li>
  );
}
