import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { clip } from "../../../lib/text.ts";
import type { ChangedFile } from "../../../verbs/changes.ts";
import type { AgentStatus } from "../../../verbs/status.ts";
import type { Edit } from "../../../work/trees.ts";
import { call } from "../api.ts";
import type { DiffLine } from "../diffing.ts";
import { useKept } from "../drafts.ts";
import { useLookup } from "../reading.ts";
import { Act, Problem } from "./basics.tsx";
import { Patch } from "./diff.tsx";
import { Form, type Submit } from "./form.tsx";

const QUOTED_CHARS = 500;

interface ChangedFileProps {
  agent: AgentStatus;
  /** The generations under review, as the address has them. */
  scope: string;
  file: ChangedFile;
  edit: Edit;
  onAccept: (path: string) => Promise<void>;
}

/** One file of a review. Its lines are read when it comes near the screen. */
export function ChangedFileCard(props: ChangedFileProps): VNode {
  const { agent, file, edit, onAccept } = props;
  const { path, from, change, suspect } = file;
  const box = useRef<HTMLDetailsElement>(null);
  const [isNear, setNear] = useState(false);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => entries.some((each) => each.isIntersecting) && setNear(true),
      {
        rootMargin: "400px",
      },
    );
    observer.observe(box.current as HTMLDetailsElement);
    return () => observer.disconnect();
  }, []);
  const paths = from ? [from, path] : [path];
  const { last, error } = useLookup("patch", isNear ? { ...edit, paths, agent: agent.name } : null, "nothing");

  return (
    <details ref={box} class="card flush file" open>
      <summary>
        <span class="mono">{from ? `${from} → ${path}` : path}</span>
        <small>{change}</small>
      </summary>
      {suspect && (
        <div class="notice row">
          <p>
            <strong>Suspect:</strong> {suspect.why}.{suspect.acceptedBy && ` Accepted by the ${suspect.acceptedBy}.`}
            {suspect.finding && <small>The reviewer: {suspect.finding}</small>}
          </p>
          {suspect.isOpen && !agent.ended && (
            <Act label={`Accept ${path}`} does={() => onAccept(path)}>
              Accept
            </Act>
          )}
        </div>
      )}
      <Problem text={error} />
      {last ? <CommentedPatch {...props} text={last.patch} /> : !error && <div class="diff unread" />}
    </details>
  );
}

function CommentedPatch({ agent, scope, file: { path }, text }: ChangedFileProps & { text: string }): VNode {
  const name = `comment ${agent.name} ${scope} ${path}`;
  const [chosen, choose] = useKept<DiffLine | null>(name, null);
  const [sent, setSent] = useState<{ line: DiffLine; text: string }[]>([]);
  const to = agent.ended ? "main" : agent.name;
  const isAt = (one: DiffLine | null, other: DiffLine): boolean =>
    one?.number === other.number && one?.kind === other.kind;
  const sendOn =
    (line: DiffLine): Submit =>
    async (field, key) => {
      const work = scope ? `generation ${scope.replace("-", " to ")}` : "the goal";
      const place = `${path}:${line.number}${line.kind === "removed" ? ", a line that was removed" : ""}`;
      const heading = `A comment on ${place}, in the work of ${agent.name} in ${work}:`;
      const comment = `${heading}\n> ${clip(line.text, QUOTED_CHARS)}\n\n${field("text")}`;
      await call("send", { to, key: `${key}-${line.kind}-${line.number}`, text: comment });
      setSent((earlier) => [...earlier, { line, text: field("text") }]);
      choose(null);
    };
  const below = (line: DiffLine): VNode => (
    <>
      {sent.map(
        (each, index) =>
          isAt(each.line, line) && (
            <p key={index} class="comment plain" role="status">
              {each.text} <small>Sent to {to}</small>
            </p>
          ),
      )}
      {isAt(chosen, line) && (
        <div class="comment">
          <Form name={name} submit={`Send to ${to}`} does={sendOn(line)}>
            <textarea name="text" required rows={2} aria-label="Comment" placeholder="Your comment" class="whole" />
            <button type="button" onClick={() => choose(null)}>
              Close
            </button>
          </Form>
        </div>
      )}
    </>
  );
  const open = (line: DiffLine): void => {
    const file = document.activeElement?.closest(".diff");
    choose(line);
    requestAnimationFrame(() => file?.querySelector("textarea")?.focus());
  };
  return <Patch text={text} onLine={open} below={below} />;
}
