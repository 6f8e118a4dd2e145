import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Question } from "../../../inbox/questions.ts";
import { formatDuration } from "../../../lib/units.ts";
import { call } from "../api.ts";
import { useNow } from "../hooks.ts";
import { useVerb } from "../reading.ts";
import { type Steady, useSteady } from "../taps.ts";
import { Act, Ago, Code } from "./basics.tsx";
import { Patch } from "./diff.tsx";
import { Form, type Submit } from "./form.tsx";

const SETTLED_MS = 60_000;

type Settlement = Pick<Question, "outcome" | "answer">;

/** The open questions of one agent or of all, and for a while those that were settled. */
export function useQuestions(agent?: string): Steady<Question>[] {
  const open = useVerb("questions", {}).data?.filter((each) => each.agent === (agent ?? each.agent));
  return useSteady(open, ({ id }) => id, SETTLED_MS);
}

export function outcomeText({ outcome, answer }: Settlement): string {
  const words = {
    approved: "Approved",
    denied: "Denied",
    answered: "Answered",
    expired: "Denied, as its time ran out",
  };
  const what =
    words[outcome as keyof typeof words] ?? (outcome === "withdrawn" ? "Withdrawn" : "Settled at the terminal");
  return answer ? `${what}: ${answer}` : what;
}

/** Once it is settled it keeps its size, and says what became of it where its buttons were. */
export function QuestionCard({ item: question, isGone }: Omit<Steady<Question>, "key">): VNode {
  const { id, agent, kind, text, details, askedAt, deadline } = question;
  const now = useNow();
  const [tried, setTried] = useState<Settlement | undefined>(undefined);
  const answer = (given: string, key?: string): Promise<unknown> => {
    setTried({ outcome: "answered", answer: given });
    return call("answer", { id, text: given }, { key });
  };
  const approve = (): Promise<unknown> => {
    setTried({ outcome: "approved", answer: null });
    return call("approve", { id });
  };
  const deny: Submit = (field, key) => {
    setTried({ outcome: "denied", answer: null });
    return call("deny", { id, reason: field("reason") }, { key });
  };
  const { change } = details;
  return (
    <div class={`notice stack question ${isGone ? "settled" : ""}`} role="group" aria-label={`Question ${id}`}>
      <p class="muted">
        <strong>{kind === "approval" ? `${agent} asks for approval` : `${agent} asks`}</strong> · <Ago at={askedAt} />
        {kind === "approval" && deadline && <span class="deadline"> · denied in {formatDuration(deadline - now)}</span>}
      </p>
      {change && (
        <>
          <p>
            {change.isNew ? "Create" : "Change"} <span class="mono">{change.path}</span>
          </p>
          <Patch text={change.patch} />
        </>
      )}
      {!change && (kind === "approval" ? <Code>{text}</Code> : <p class="plain">{text}</p>)}
      <div class="answers">
        {kind === "approval" ? (
          <div class="row">
            <Act kind="primary" does={approve}>
              Approve
            </Act>
            <Form name={`deny ${id}`} submit="Deny" does={deny} guarded>
              <input name="reason" aria-label="Reason for denying" placeholder="Reason (optional)" />
            </Form>
          </div>
        ) : (
          <Choices question={question} answer={answer} />
        )}
        {isGone && <Outcome id={id} tried={tried} />}
      </div>
    </div>
  );
}

interface ChoicesProps {
  question: Question;
  answer: (text: string, key?: string) => Promise<unknown>;
}

function Choices({ question: { id, options, details }, answer }: ChoicesProps): VNode {
  const { multiple, descriptions = [] } = details;
  const labelOf = (option: string, index: number): VNode => (
    <span>
      {option}
      {descriptions[index] && <small>{descriptions[index]}</small>}
    </span>
  );
  const send: Submit = async (field, key) => {
    const chosen = [...options.filter((_, index) => field(`option-${index}`)), field("answer").trim()].filter(Boolean);
    if (!chosen.length) throw new Error("Choose an option, or write an answer.");
    return answer(chosen.join(", "), key);
  };
  return (
    <div class="row choices">
      {!multiple &&
        options.map((option, index) => (
          <Act key={index} does={() => answer(option)}>
            {labelOf(option, index)}
          </Act>
        ))}
      <Form name={`answer ${id}`} submit="Answer" does={send}>
        {multiple &&
          options.map((option, index) => (
            <label key={index} class="check whole">
              <input type="checkbox" name={`option-${index}`} /> {labelOf(option, index)}
            </label>
          ))}
        <input name="answer" autocomplete="off" aria-label="Your answer" placeholder="Your answer" />
      </Form>
    </div>
  );
}

function Outcome({ id, tried }: { id: number; tried: Settlement | undefined }): VNode {
  const closed = useVerb("questions", { all: true }, "nothing").data?.find((each) => each.id === id);
  const hasLost =
    closed && tried && (closed.outcome !== tried.outcome || (tried.answer !== null && closed.answer !== tried.answer));
  return (
    <p class={`outcome ${hasLost ? "problem" : ""}`} role={hasLost ? "alert" : "status"}>
      {hasLost && "Your answer came too late, and did not count. "}
      {closed ? outcomeText(closed) : "Settled"}
    </p>
  );
}
