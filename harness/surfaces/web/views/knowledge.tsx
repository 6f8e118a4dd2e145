import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { formatTime } from "../../../lib/units.ts";
import { useVerb, type ViewProps } from "../hooks.ts";
import { Card, Code, Empty, Form, Problem, Segments } from "../parts/basics.tsx";
import { Patch } from "../parts/diff.tsx";
import { Editor } from "../parts/editor.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { hrefOf, navigate } from "../route.ts";

const LISTED = 300;

export function Knowledge({ agent: { name }, rest }: ViewProps): VNode {
  const [query, setQuery] = useState("");
  const shown = rest || "working-state.md";
  return (
    <div class={`split ${rest ? "chosen" : ""}`}>
      <div class="stack">
        <input
          type="search"
          aria-label="Search"
          placeholder="Search notes and sessions"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
        <nav class="card flush list" aria-label="Notes">
          {query.trim() ? <Hits agent={name} query={query} /> : <Notes agent={name} shown={shown} />}
        </nav>
        <Form
          submit="New"
          does={async (field) => navigate(hrefOf(name, "knowledge", field("name").replace(/(\.md)?$/, ".md")))}
        >
          <input name="name" required aria-label="Name of a new note" placeholder="topics/name" />
        </Form>
      </div>
      {/^\d+$/.test(shown) ? <Passage reference={shown} /> : <Note key={shown} agent={name} name={shown} />}
    </div>
  );
}

function Notes({ agent, shown }: { agent: string; shown: string }): VNode {
  const all = useVerb("kb_list", {}, "notes").data ?? [];
  const notes = all
    .filter(({ path, skipped }) => !skipped && !path.startsWith("letters/"))
    .sort((a, b) => Number(a.path.includes("/")) - Number(b.path.includes("/")));
  return (
    <>
      {notes.slice(0, LISTED).map(({ path, tags }) => (
        <a
          key={path}
          href={hrefOf(agent, "knowledge", path)}
          aria-current={[path, path.replace(/.*\/|\.md$/g, "")].includes(shown) ? "true" : undefined}
        >
          <span>{path.replace(/\.md$/, "")}</span>
          {tags.length > 0 && <small>{tags.map((tag) => `#${tag}`).join(" ")}</small>}
        </a>
      ))}
      {notes.length > LISTED && <p class="empty">Search to find the other {notes.length - LISTED}.</p>}
    </>
  );
}

function Hits({ agent, query }: { agent: string; query: string }): VNode {
  const hits = useVerb("search", { query, limit: 20 }, "notes").data?.hits;
  return (
    <>
      {hits?.length === 0 && <Empty title="Nothing was found" />}
      {hits?.map(({ ref, kind, generation, snippet }) => (
        <a key={ref} href={hrefOf(agent, "knowledge", ref)}>
          <span>{kind === "note" ? ref : `${kind}, generation ${generation}`}</span>
          <small>{snippet}</small>
        </a>
      ))}
    </>
  );
}

function Passage({ reference }: { reference: string }): VNode {
  const { data, error } = useVerb("read", { ref: reference }, "nothing");
  return (
    <Card title="From the record">
      <Problem text={error} />
      {data && <Code>{data.text}</Code>}
    </Card>
  );
}

function Note({ agent, name }: { agent: string; name: string }): VNode {
  const { data: note, error } = useVerb("kb_show", { name }, "notes");
  const [mode, setMode] = useState("Read");
  useEffect(() => {
    const wanted = decodeURIComponent(location.hash.slice(1)).toLowerCase();
    [...document.querySelectorAll(".markdown :is(h3, h4, h5, h6)")]
      .find((heading) => heading.textContent?.toLowerCase() === wanted)
      ?.scrollIntoView();
  }, [note?.path]);
  if (error?.startsWith("There is no note")) {
    const path = name.replace(/(\.md)?$/, ".md");
    return (
      <Card title={path}>
        <p class="muted">This note does not exist yet.</p>
        <Editor path={path} saved={null} />
      </Card>
    );
  }
  if (!note) {
    return (
      <Card title={name}>
        <Problem text={error} />
      </Card>
    );
  }
  // A save takes a moment, and the owner may have gone on to the history.
  const leaveEditor = (): void => setMode((now) => (now === "Edit" ? "Read" : now));
  const modes = <Segments names={["Read", "Edit", "History"]} chosen={mode} onChoose={setMode} />;
  const text = note.text.replace(/^(\s*# .*\n+)<!--(.*?)-->\s*$/s, "$1$2");
  return (
    <Card title={note.path} action={modes}>
      {mode === "Read" && <Markdown text={text} agent={agent} />}
      {mode === "Read" && note.backlinks.length > 0 && (
        <p class="row backlinks">
          <span class="muted">Linked from</span>
          {note.backlinks.map((path) => (
            <a key={path} href={hrefOf(agent, "knowledge", path)}>
              {path}
            </a>
          ))}
        </p>
      )}
      {mode === "Edit" &&
        (note.masked ? (
          <Empty title="This note holds a secret">
            Edit the file itself, so that the secret is not replaced by its mask.
          </Empty>
        ) : (
          <Editor path={note.path} saved={note.text} onDone={leaveEditor} />
        ))}
      {mode === "History" && <History path={note.path} />}
    </Card>
  );
}

function History({ path }: { path: string }): VNode {
  const commits = useVerb("kb_log", { name: path }, "notes").data;
  const [opened, setOpened] = useState<string[]>([]);
  return (
    <ol class="feed">
      {commits?.map(({ hash, date, message }) => (
        <li key={hash}>
          <details onToggle={() => setOpened([...opened, hash])}>
            <summary>
              <time>{formatTime(Date.parse(date))}</time>
              <span class="subject">{message}</span>
            </summary>
            {opened.includes(hash) && <Change path={path} commit={hash} />}
          </details>
        </li>
      ))}
    </ol>
  );
}

function Change(input: { path: string; commit: string }): VNode {
  const { data, error } = useVerb("kb_change", input, "nothing");
  return (
    <div class="detail">
      <Problem text={error} />
      {data && <Patch text={data.diff} />}
    </div>
  );
}
