import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Remark } from "../../../verbs/conversation.ts";
import type { AgentProps } from "../hooks.ts";
import { Ago, Empty, Folded } from "../parts/basics.tsx";
import { Composer } from "../parts/composer.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Pairings } from "../parts/pairings.tsx";
import { outcomeText, QuestionCard, useQuestions } from "../parts/question.tsx";
import { Download } from "../parts/shared-file.tsx";
import { Thread, useGathered } from "../parts/thread.tsx";
import { useVerb } from "../reading.ts";

const PAGE = 50;

export function Chat({ agent: { name, ended } }: AgentProps): VNode {
  const [limit, setLimit] = useState(PAGE);
  const page = useVerb("conversation", { agent: name, limit }).last;
  const remarks = useGathered(page?.remarks, ({ key }) => key);
  const questions = useQuestions(name);
  const pairings = useVerb("pairings", {}).data ?? [];
  return (
    <div class="chat">
      <Thread
        label="Messages"
        first={remarks[0]?.key}
        last={`${remarks.at(-1)?.at} ${questions.at(-1)?.key}`}
        onEarlier={page?.more ? () => setLimit(remarks.length + PAGE) : undefined}
      >
        {page && !remarks.length && !questions.length && (
          <Empty title="No messages yet">
            A message reaches the agent at its next step, and wakes it if it sleeps.
          </Empty>
        )}
        {remarks.map((remark) => (
          <Bubble key={remark.key} remark={remark} agent={name} />
        ))}
        {questions.map(({ key, ...question }) => (
          <QuestionCard key={key} {...question} />
        ))}
        <Pairings pairings={pairings} />
      </Thread>
      {ended ? <p class="composer muted">{name} takes no more messages.</p> : <Composer agent={name} />}
    </div>
  );
}

function Bubble({ remark, agent }: { remark: Remark; agent: string }): VNode {
  const ago = <Ago at={remark.at} />;
  switch (remark.kind) {
    case "message": {
      const { sender, source, text, receipt, deliveredTo } = remark.message;
      const from = sender === "owner" ? "you" : sender === "peer" ? source : sender;
      const where = sender !== "peer" && source ? ` (${source})` : "";
      return (
        <div class={`bubble ${sender === "owner" ? "mine" : "system"}`}>
          <p class="plain">{text}</p>
          <small>
            {remark.isAsk ? `Ask from ${from}` : from} to {agent}
            {where} · {ago} · {receipt === "delivered" ? `delivered to session ${deliveredTo}` : receipt}
          </small>
        </div>
      );
    }
    case "answer":
      return (
        <div class="bubble theirs stack">
          <Markdown text={remark.text} />
          {[...remark.text.matchAll(/^Attached: (\/.+)$/gm)].map(([, path = ""], index) => (
            <Download key={index} path={path} agent={agent} />
          ))}
        </div>
      );
    case "question":
      return (
        <div class="bubble record">
          <Folded text={remark.question.text} />
          <small>
            <strong>{outcomeText(remark.question)}</strong> · {ago}
          </small>
        </div>
      );
    default:
      return (
        <div class="bubble record">
          <p class="plain">{remark.text}</p>
          <small>{ago}</small>
        </div>
      );
  }
}
