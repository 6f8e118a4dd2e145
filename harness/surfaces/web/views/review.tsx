import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { oneLine, plural } from "../../../lib/text.ts";
import type { ResultOf } from "../../../verbs/index.ts";
import type { AgentStatus } from "../../../verbs/status.ts";
import type { Edit } from "../../../work/trees.ts";
import { call } from "../api.ts";
import { type AgentProps, useSignal } from "../hooks.ts";
import { Act, Empty } from "../parts/basics.tsx";
import { ChangedFileCard } from "../parts/changed-file.tsx";
import { Verdict } from "../parts/goal.tsx";
import { Land, Undo } from "../parts/land-and-undo.tsx";
import { useLookup, useVerb } from "../reading.ts";
import { hrefOf, navigate } from "../route.ts";

const PAGE = 20;
/** Each look at the files costs a scan of the folder. */
const FIRST_LOOK_MS = 2000;

type Assignment = ResultOf<"assignment">;

/** The address ends in a generation, in a range such as `3-7`, or for the whole goal in nothing. */
export function Review({ agent, route: { rest } }: AgentProps): VNode {
  const assignment = useVerb("assignment", { agent: agent.name }, "slowly").data;
  // The library is on its way while the files are listed. If it fails, each file says so.
  useLayoutEffect(() => void import("../diffing.ts").catch(() => undefined), []);
  return (
    <div class="review-page">
      <Scopes agent={agent} scope={rest} assignment={assignment} />
      <Work key={rest} agent={agent} scope={rest} assignment={assignment} />
    </div>
  );
}

interface WorkProps {
  agent: AgentStatus;
  scope: string;
  assignment: Assignment | undefined;
}

function Work({ agent, scope, assignment }: WorkProps): VNode {
  const [generation, through] = scope ? scope.split("-").map(Number) : [];
  const range = { agent: agent.name, generation, through };
  // What is being read stays as it is, until the owner asks for the files as they are now.
  const { data: shown, error, reload } = useLookup("changes", range, "nothing");
  const [mayDiffer, setMayDiffer] = useState(false);
  useSignal(({ type }) => type === "changed" && !mayDiffer && setTimeout(() => setMayDiffer(true), FIRST_LOOK_MS));
  const { data: latest, reload: lookAgain } = useLookup(
    "changes",
    mayDiffer ? { ...range, list: false } : null,
    "rarely",
  );
  const isStale = !!latest && JSON.stringify(latest.edits) !== JSON.stringify(shown?.edits);
  const refresh = async (): Promise<void> => {
    await Promise.all([reload(), lookAgain()]);
  };
  const accept = async (path: string): Promise<void> => {
    const { edits } = await call("changes", { ...range, list: false });
    if (JSON.stringify(edits) !== JSON.stringify(shown?.edits)) {
      setMayDiffer(true);
      await lookAgain();
      throw new Error("The files have changed since this was read, so nothing was accepted.");
    }
    await call("accept_changes", { paths: [path], agent: agent.name });
    await refresh();
  };
  const single =
    through === undefined &&
    (generation ?? (assignment?.goal.firstGeneration === agent.generation && agent.generation));
  return (
    <>
      {shown?.mayLand && <Land agent={agent} standing={(latest ?? shown).landing} onDone={refresh} />}
      {typeof single === "number" ? (
        <Undo agent={agent.name} generation={single} onDone={refresh} />
      ) : (
        assignment && <span class="muted">Choose a generation to undo it.</span>
      )}
      {isStale && (
        <p class="banner floating" role="status">
          The files have changed since this was read.
          <Act kind="quiet" does={refresh}>
            Show them as they are
          </Act>
        </p>
      )}
      <div class="review">
        <div class="stack">
          {error && <Empty title="There is nothing to compare">{error}</Empty>}
          {shown && <Files agent={agent} scope={scope} changes={shown} onAccept={accept} />}
        </div>
        {assignment && <Verdict goal={assignment.goal} isEvidence />}
      </div>
    </>
  );
}

function Scopes({ agent: { name, generation }, scope, assignment }: WorkProps): VNode {
  const generations = Array.from({ length: generation }, (_, index) => generation - index);
  const scopes = new Map([
    ["", "The whole goal"],
    ...(assignment?.earlier ?? []).map(({ firstGeneration, lastGeneration, text }): [string, string] => [
      `${firstGeneration}-${lastGeneration}`,
      `Earlier goal: ${oneLine(text, 40)}`,
    ]),
    ...generations.map((each): [string, string] => [String(each), `Generation ${each}`]),
  ]);
  if (!scopes.has(scope)) scopes.set(scope, `Generations ${scope}`);
  return (
    <select
      aria-label="What to review"
      value={scope}
      onChange={(event) => navigate(hrefOf(name, "review", event.currentTarget.value))}
    >
      {[...scopes].map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

interface FilesProps extends Omit<WorkProps, "assignment"> {
  changes: ResultOf<"changes">;
  onAccept: (path: string) => Promise<void>;
}

function Files({ changes: { files, edits, total }, ...shared }: FilesProps): VNode {
  const [count, setCount] = useState(PAGE);
  const [query, setQuery] = useState("");
  if (!total) return <Empty title="No file has changed" />;
  const matching = files.filter(({ path }) => path.toLowerCase().includes(query.toLowerCase()));
  const suspects = files.filter(({ suspect }) => suspect).length;
  return (
    <>
      <div class="row">
        <h2>
          {plural(total, "file")} changed{suspects > 0 && `, ${suspects} suspect`}
        </h2>
        <input
          type="search"
          aria-label="Filter by path"
          placeholder="Filter by path"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
      </div>
      {matching.slice(0, count).map((file) => (
        <ChangedFileCard key={`${file.edit} ${file.path}`} file={file} edit={edits[file.edit] as Edit} {...shared} />
      ))}
      {matching.length > count && (
        <button type="button" onClick={() => setCount(2 * count)}>
          Show more of the other {plural(matching.length - count, "file")}
        </button>
      )}
      {total > files.length && (
        <p class="muted">`relaygent diff` shows the {total - files.length} that are not listed.</p>
      )}
    </>
  );
}
