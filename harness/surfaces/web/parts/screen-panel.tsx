import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../lib/errors.ts";
import type { Status } from "../../../verbs/status.ts";
import { call, Unreachable } from "../api.ts";
import { useKept } from "../drafts.ts";
import "../styles/screen-panel.css";
import { Empty, Problem } from "./basics.tsx";

const SOURCES = { desktop: "Desktop", browser: "Browser" } as const;
const FRAME_MS = 500;

type Source = keyof typeof SOURCES;

/** What the agent sees, if it has a desktop or a browser. */
export function ScreenPanel({ agent, status }: { agent: string; status: Status }): VNode | null {
  const [open, setOpen] = useKept("screen-open", false);
  const [chosen, choose] = useKept<Source>("screen-source", "desktop");
  const sources = (Object.keys(SOURCES) as Source[]).filter((each) =>
    status.parts.some(({ name }) => name === SOURCES[each]),
  );
  const source = sources.includes(chosen) ? chosen : sources[0];
  if (!source) return null;
  return (
    <section class="card">
      <div class="card-head">
        <h2>Screen</h2>
        <div class="row">
          {open &&
            sources.length > 1 &&
            sources.map((each) => (
              <button
                key={each}
                type="button"
                class={each === source ? undefined : "quiet"}
                aria-pressed={each === source}
                onClick={() => choose(each)}
              >
                {SOURCES[each]}
              </button>
            ))}
          <button type="button" class="quiet" aria-expanded={open} onClick={() => setOpen(!open)}>
            {open ? "Hide" : "Show"}
          </button>
        </div>
      </div>
      {open && <LiveScreen key={`${agent} ${source}`} agent={agent} of={source} />}
    </section>
  );
}

/** Each picture is taken on request, and none is asked for while the tab is hidden or the panel scrolled away. */
function LiveScreen({ agent, of }: { agent: string; of: Source }): VNode {
  const [frame, setFrame] = useState<{ url?: string | null; error?: string }>({});
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    let [wanted, inView] = [true, false];
    const observer = new IntersectionObserver((entries) => (inView = !!entries.at(-1)?.isIntersecting));
    observer.observe(box.current as HTMLDivElement);
    void (async () => {
      for (let seen: string | undefined; wanted; ) {
        const looking = inView && !document.hidden;
        try {
          const { digest, picture } = looking ? await call("screen", { of, agent, seen }) : { digest: seen };
          if (picture) setFrame({ url: `data:${picture.mimeType};base64,${picture.data}` });
          else if (digest === null) setFrame({ url: null });
          seen = digest ?? undefined;
        } catch (error) {
          seen = undefined;
          if (!(error instanceof Unreachable)) setFrame({ error: messageOf(error) });
        }
        await new Promise((resolve) => setTimeout(resolve, looking ? FRAME_MS : 100));
      }
    })();
    return () => ((wanted = false), observer.disconnect());
  }, []);
  return (
    <div class="live-screen" ref={box}>
      {frame.url && <img src={frame.url} alt={`The agent's ${of}, live`} />}
      {frame.url === null && <Empty title="Nothing to see yet">It shows here once the agent uses the {of}.</Empty>}
      <Problem text={frame.error} />
    </div>
  );
}
