import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { firstLines, plural } from "../../../lib/text.ts";
import type { ResultOf } from "../../../verbs/index.ts";
import type { AgentStatus } from "../../../verbs/status.ts";
import { call } from "../api.ts";
import { isKept } from "../drafts.ts";
import { useLookup } from "../reading.ts";
import { Act, Problem } from "./basics.tsx";
import { Form, type Submit } from "./form.tsx";

/** A little more than the daemon itself waits: for the checks, and for the end of a step. */
const LAND_MS = 125 * 60_000;
const UNDO_MS = 12 * 60_000;
const LISTED = 10;

interface LandProps {
  agent: AgentStatus;
  /** What became of its last landing. */
  standing: string | null;
  onDone: () => Promise<void>;
}

export function Land({ agent: { name, branch }, standing, onDone }: LandProps): VNode {
  const land = async (): Promise<void> => {
    if (!confirm(`Land all the work of ${branch}, if the checks pass?`)) return;
    await call("land", { agent: name }, { timeoutMs: LAND_MS }).finally(onDone);
  };
  return (
    <>
      <Act kind="primary" does={land}>
        Land
      </Act>
      {standing && (
        <p class="notice plain panel" role="status">
          {standing}
        </p>
      )}
    </>
  );
}

interface UndoProps {
  agent: string;
  generation: number;
  onDone: () => Promise<void>;
}

/** Shows what an undo would change before it does, and afterwards offers to take it back. */
export function Undo({ agent, generation, onDone }: UndoProps): VNode {
  const name = `undo ${agent} ${generation}`;
  const [isOpen, setOpen] = useState(() => isKept(`form ${name}`));
  const [done, setDone] = useState<(ResultOf<"undo"> & { isTakenBack?: boolean }) | undefined>(undefined);
  const plan = useLookup("undo", isOpen ? { agent, generation, dryRun: true } : null, "nothing");
  const finish = (result: NonNullable<typeof done>): Promise<void> => {
    setOpen(false);
    setDone(result);
    return onDone();
  };
  const undo: Submit = async (field, key) =>
    finish(
      await call("undo", { agent, generation, note: field("note").trim() || undefined }, { key, timeoutMs: UNDO_MS }),
    );
  const takeBack = async (checkpoint: number): Promise<void> =>
    finish({ ...(await call("undo", { agent, checkpoint }, { timeoutMs: UNDO_MS })), isTakenBack: true });
  const files = plan.data?.files.map(({ path, change }) => `${path} would be ${change}`);
  return (
    <>
      <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        Undo generation {generation}…
      </button>
      {isOpen && (
        <div class="notice stack panel">
          <Problem text={plan.error} />
          {files && <p class="plain">{firstLines(files, LISTED).join("\n") || "There is nothing to undo."}</p>}
          {!!files?.length && (
            <Form name={name} submit={`Undo in ${plural(files.length, "file")}`} does={undo} guarded>
              <input name="note" aria-label="Note for the agent" placeholder="Why, for the agent (optional)" />
            </Form>
          )}
        </div>
      )}
      {!isOpen && done && (
        <p class="notice row panel" role="status">
          {done.isTakenBack ? "The undo is taken back" : "Undone"} in {plural(done.files.length, "file")}, uncommitted
          in {done.folder}.{done.lands && " If that work has landed, land again."}
          {done.checkpoint !== null && !done.isTakenBack && (
            <Act does={() => takeBack(done.checkpoint as number)}>Take the undo back</Act>
          )}
        </p>
      )}
    </>
  );
}
