import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { formatTime } from "../../../lib/units.ts";
import { isSameHeading } from "../../../lib/wiki-links.ts";
import type { HomeProps } from "../hooks.ts";
import { Card, Code, Empty, Problem, Segments } from "../parts/basics.tsx";
import { Patch } from "../parts/diff.tsx";
import { Editor, hasDraft } from "../parts/editor.tsx";
import { Form } from "../parts/form.tsx";
import { Markdown, NOTE_ENDING } from "../parts/markdown.tsx";
import { Download } from "../parts/shared-file.tsx";
import { useLookup, useVerb } from "../reading.ts";
import { navigate, noteHref, type Route } from "../route.ts";

const LISTED = 300;
const COMMITS = 30;

export function Knowledge({ route }: HomeProps): VNode {
  const [query, setQuery] = useState("");
  const shown = route.rest || "working-state.md";
  const event = route.query.get("event");
  return (
    <div class={`split ${route.rest || event ? "chosen" : ""}`}>
      <div class="stack">
        <input
          type="search"
          aria-label="Search"
          placeholder="Search notes and sessions"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
        <nav class="card flush list" aria-label="Notes">
          {query.trim() ? <Hits query={query} /> : <Notes shown={shown} />}
        </nav>
        <Form name="note" submit="New" does={async (field) => navigate(noteHref(pathOf(field("name").trim())))}>
          <input name="name" required aria-label="Name of a new note" placeholder="topics/name" />
        </Form>
      </div>
      {event ? (
        <Passage reference={event} />
      ) : route.query.has("file") ? (
        <Card title={shown} action={<Download path={shown} />} />
      ) : (
        <Note key={shown} name={shown} route={route} />
      )}
    </div>
  );
}

function pathOf(name: string): string {
  return NOTE_ENDING.test(name) ? name : `${name}.md`;
}

function Notes({ shown }: { shown: string }): VNode {
  const all = useVerb("kb_list", {}, "notes").data ?? [];
  const notes = all
    .filter(({ path, skipped }) => !skipped && !path.startsWith("letters/"))
    .sort((a, b) => Number(a.path.includes("/")) - Number(b.path.includes("/")));
  return (
    <>
      {notes.slice(0, LISTED).map(({ path, tags }) => (
        <a key={path} href={noteHref(path)} aria-current={path === pathOf(shown) ? "true" : undefined}>
          <span>
            {path.replace(/\.md$/, "")}
            {hasDraft(path) && <small>not saved</small>}
          </span>
          {tags.length > 0 && <small>{tags.map((tag) => `#${tag}`).join(" ")}</small>}
        </a>
      ))}
      {notes.length > LISTED && <p class="empty">Search to find the other {notes.length - LISTED}.</p>}
    </>
  );
}

function Hits({ query }: { query: string }): VNode {
  const { data, error } = useLookup("search", { query, limit: 20 }, "notes");
  const hits = data?.hits;
  return (
    <>
      <Problem text={error} />
      {hits?.length === 0 && <Empty title="Nothing was found" />}
      {hits?.map(({ ref, kind, generation, snippet }) => (
        <a key={ref} href={/^\d+$/.test(ref) ? `/knowledge?event=${ref}` : noteHref(ref)}>
          <span>{kind === "note" ? ref : `${kind}, generation ${generation}`}</span>
          <small>{snippet}</small>
        </a>
      ))}
    </>
  );
}

function Passage({ reference }: { reference: string }): VNode {
  const { data, error } = useLookup("read", { ref: reference }, "nothing");
  return (
    <Card title="From the record">
      <Problem text={error} />
      {data && <Code>{data.text}</Code>}
    </Card>
  );
}

/** A name with a note's ending is that very file. Any other is looked up as a link is. */
function Note({ name, route }: { name: string; route: Route }): VNode {
  const { data: note, error, reload } = useLookup("kb_show", { name, exact: NOTE_ENDING.test(name) }, "notes");
  const [chosen, setMode] = useState<string | undefined>(undefined);
  const mode = chosen ?? (note && hasDraft(note.path) ? "Edit" : "Read");
  useEffect(() => {
    [...document.querySelectorAll(".markdown :is(h3, h4, h5, h6)")]
      .find((heading) => route.hash && isSameHeading(heading.textContent, route.hash))
      ?.scrollIntoView();
  }, [note?.path, route]);
  if (error?.startsWith("There is no note")) {
    const path = pathOf(name);
    return (
      <Card title={path}>
        <p class="muted">This note does not exist yet.</p>
        <Editor path={path} saved={null} reload={reload} onSaved={() => setMode("Read")} />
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
  const leaveEditor = (): void => setMode((now) => (now === "History" ? now : "Read"));
  const modes = <Segments names={["Read", "Edit", "History"]} chosen={mode} onChoose={setMode} />;
  const text = note.text.replace(/^(\s*# .*\n+)<!--(.*?)-->\s*$/s, "$1$2");
  return (
    <Card title={note.path} action={modes}>
      {mode === "Read" && <Markdown text={text} links={note.links} isFile />}
      {mode === "Read" && note.backlinks.length > 0 && (
        <p class="row backlinks">
          <span class="muted">Linked from</span>
          {note.backlinks.map((path) => (
            <a key={path} href={noteHref(path)}>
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
          <Editor path={note.path} saved={note.text} reload={reload} onSaved={leaveEditor} onCancel={leaveEditor} />
        ))}
      {mode === "History" && <History path={note.path} />}
    </Card>
  );
}

function History({ path }: { path: string }): VNode {
  const [limit, setLimit] = useState(COMMITS);
  const commits = useVerb("kb_log", { name: path, limit }, "notes").last;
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
      {commits && commits.length >= limit && (
        <li>
          <button type="button" class="quiet" onClick={() => setLimit(2 * limit)}>
            Show earlier ones
          </button>
        </li>
      )}
    </ol>
  );
}

function Change(input: { path: string; commit: string }): VNode {
  const { data, error } = useLookup("kb_change", input, "nothing");
  return (
    <div class="detail">
      <Problem text={error} />
      {data && <Patch text={data.diff} />}
    </div>
  );
}
