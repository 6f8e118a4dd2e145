import type { VNode } from "preact";
import type { Question } from "../../../inbox/questions.ts";
import { formatDuration } from "../../../lib/units.ts";
import { call } from "../api.ts";
import { useNow } from "../hooks.ts";
import { Act, Ago, Code, Form } from "./basics.tsx";

export function OpenQuestion({
  question: { id, kind, text, options, askedAt, deadline },
}: {
  question: Question;
}): VNode {
  const now = useNow();
  const answer = (given: string): Promise<unknown> => call("answer", { id, text: given });
  return (
    <div class="notice stack">
      <p class="muted">
        <strong>{kind === "approval" ? "May I run this?" : "A question"}</strong> · <Ago at={askedAt} />
        {kind === "approval" && deadline && ` · denied in ${formatDuration(deadline - now)}`}
      </p>
      {kind === "approval" ? <Code>{text}</Code> : <p class="plain">{text}</p>}
      {kind === "approval" ? (
        <div class="row">
          <Act kind="primary" does={() => call("approve", { id })}>
            Approve
          </Act>
          <Form submit="Deny" does={(field) => call("deny", { id, reason: field("reason") })}>
            <input name="reason" aria-label="Reason for denying" placeholder="Reason (optional)" />
          </Form>
        </div>
      ) : (
        <div class="row">
          {options.map((option) => (
            <Act key={option} does={() => answer(option)}>
              {option}
            </Act>
          ))}
          <Form submit="Answer" does={(field) => answer(field("answer"))}>
            <input name="answer" required aria-label="Your answer" placeholder="Your answer" />
          </Form>
        </div>
      )}
    </div>
  );
}
