import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call } from "../api.ts";
import { useVerb } from "../hooks.ts";
import { Act, Card, Empty, Form, ItemAct } from "../parts/basics.tsx";
import { Diff } from "../parts/diff.tsx";
import { Editor } from "../parts/editor.tsx";

export function Intent(): VNode {
  const intent = useVerb("intent", {}).data;
  const pins = useVerb("pins", {}).data;
  const [rejected, setRejected] = useState("");
  return (
    <div class="stack wide">
      {typeof intent?.held === "string" ? (
        <Card title="A change is held">
          <p class="muted">
            It appeared while the agent ran a command that could reach the file. The old text stays in force until you
            decide.
          </p>
          <Diff before={intent.text} after={intent.held} />
          <div class="row">
            <Act kind="primary" does={() => call("accept_intent", {})}>
              Accept
            </Act>
            <Act does={async () => setRejected((await call("reject_intent", {})).saved)}>Reject</Act>
          </div>
        </Card>
      ) : (
        <Card title="intent.md">
          <p class="muted">
            {rejected
              ? `The rejected text is kept in ${rejected}`
              : "The agent gets a saved change at its next step, and every successor gets this text word for word."}
          </p>
          {intent && <Editor path="intent.md" saved={intent.saved} />}
        </Card>
      )}
      <Card title="Pins">
        {pins?.length === 0 && <Empty title="Nothing is pinned">Pin a rule that no session may forget.</Empty>}
        <ul class="items">
          {pins?.map(({ id, text }) => (
            <li key={id}>
              <span class="plain">{text}</span>
              <ItemAct verb="Unpin" on={text} does={() => call("unpin", { id })} />
            </li>
          ))}
        </ul>
        <Form submit="Pin" does={(field) => call("pin", { text: field("text") })}>
          <input name="text" required aria-label="Text to pin" placeholder="A rule to pin" />
        </Form>
      </Card>
    </div>
  );
}
