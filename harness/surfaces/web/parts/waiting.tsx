import type { VNode } from "preact";
import type { Alert } from "../../../inbox/alerts.ts";
import { causeOf } from "../../../verbs/alert-words.ts";
import type { Status } from "../../../verbs/status.ts";
import { call } from "../api.ts";
import { useVerb } from "../reading.ts";
import { hrefOf } from "../route.ts";
import { Act, Card, Folded } from "./basics.tsx";
import { Diff } from "./diff.tsx";
import { Pairings } from "./pairings.tsx";
import { QuestionCard, useQuestions } from "./question.tsx";

/** A quota's marks are only news. */
export function needsOwner({ key }: Alert): boolean {
  return causeOf(key).kind !== "quota";
}

/** What needs the owner, with the means to settle it: all of it, or what is about one agent. */
export function Waiting({ status, agent }: { status: Status; agent?: string }): VNode | null {
  const questions = useQuestions(agent);
  const pairings = useVerb("pairings", agent ? null : {}).data ?? [];
  const alerts = status.alerts.filter((alert) => {
    const { kind, agents } = causeOf(alert.key);
    // On its own page, an agent's state is the headline.
    const isShownHere = !agent || (agents.includes(agent) && kind !== "agent");
    return needsOwner(alert) && kind !== "question" && isShownHere;
  });
  if (!questions.length && !alerts.length && !pairings.length) {
    return agent ? null : <p class="all-clear">Nothing needs you.</p>;
  }
  return (
    <Card title="Waiting for you">
      {questions.map(({ key, ...question }) => (
        <QuestionCard key={key} {...question} />
      ))}
      <Pairings pairings={pairings} />
      {alerts.map((alert) => (
        <div key={alert.key} class="notice stack">
          {alert.key === "intent:held" ? <HeldIntent /> : <OpenAlert alert={alert} />}
        </div>
      ))}
    </Card>
  );
}

function OpenAlert({ alert: { key, text } }: { alert: Alert }): VNode {
  const {
    kind,
    agents: [agent],
    state,
  } = causeOf(key);
  const isFinished = state === "finished";
  return (
    <>
      <Folded text={text} />
      {agent && (
        <div class="row">
          {kind === "agent" && !isFinished && (
            <Act label={`Resume ${agent}`} does={() => call("resume", { agent })}>
              Resume
            </Act>
          )}
          <a href={hrefOf(agent, isFinished ? "review" : "now")}>
            {isFinished ? "Review the work of" : "Go to"} {agent}
          </a>
        </div>
      )}
    </>
  );
}

/** `onReject` is told where the rejected text is kept. */
export function HeldIntent({ onReject }: { onReject?: (path: string) => void }): VNode {
  const intent = useVerb("intent", {}).data;
  const reject = async (): Promise<void> => {
    const { saved } = await call("reject_intent", {});
    onReject?.(saved);
  };
  return (
    <>
      <p>
        <strong>A change of the intent is held.</strong> It appeared while an agent ran a command that could reach the
        file. The old text stays in force until you decide.
      </p>
      {typeof intent?.held === "string" && (
        <>
          <Diff before={intent.text} after={intent.held} />
          <div class="row">
            <Act kind="primary" does={() => call("accept_intent", {})}>
              Accept
            </Act>
            <Act does={reject}>Reject</Act>
          </div>
        </>
      )}
    </>
  );
}
