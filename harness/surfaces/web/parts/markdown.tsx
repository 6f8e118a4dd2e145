import MarkdownIt from "markdown-it";
import type { VNode } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { messageOf } from "../../../lib/errors.ts";
import { parseWikiLink, WIKI_LINK, type WikiLink } from "../../../lib/wiki-links.ts";
import type { ResultOf } from "../../../verbs/index.ts";
import { noteHref } from "../route.ts";
import { isPicture, pictureAt } from "./shared-file.tsx";

export const NOTE_ENDING = /\.(md|markdown|txt)$/i;
const LINK_HERE = new RegExp(`(!?)${WIKI_LINK.source}`, "y");

type Renderer = InstanceType<typeof MarkdownIt>;
type Links = ResultOf<"kb_show">["links"];

interface MarkdownProps {
  text: string;
  /** A file's front matter and comments are not shown. What is said in a message all is. */
  isFile?: boolean;
  /** Where the daemon says that a note's links lead. Any other is looked up by its name. */
  links?: Links;
}

/** HTML in the text is escaped, unsafe links are refused, and only a picture of the knowledge base is fetched. */
export function Markdown({ text, isFile, links = [] }: MarkdownProps): VNode {
  const box = useRef<HTMLDivElement>(null);
  const html = useMemo(() => {
    const markdown = renderer(links);
    if (isFile) hideComments(markdown);
    return markdown.render(isFile ? text.replace(/^---[ \t]*\n.*?\n---[ \t]*\n/s, "") : text);
  }, [text, JSON.stringify(links)]);
  useEffect(() => {
    for (const image of box.current?.querySelectorAll("img") ?? []) {
      pictureAt(image.dataset.path ?? "").then(
        (address) => (image.src = address),
        (error: unknown) => (image.alt = messageOf(error)),
      );
    }
  }, [html]);
  return <div ref={box} class="markdown" dangerouslySetInnerHTML={{ __html: html }} />;
}

function renderer(links: Links): Renderer {
  const markdown = new MarkdownIt({ breaks: true }).disable("image");
  markdown.inline.ruler.before("link", "wiki", (state, silent) => {
    LINK_HERE.lastIndex = state.pos;
    const [whole, isEmbedded, inner = ""] = LINK_HERE.exec(state.src) ?? [];
    if (!whole) return false;
    state.pos += whole.length;
    if (silent) return true;
    const link = parseWikiLink(inner);
    const known = links.find(({ target }) => target === link.target);
    if (isEmbedded && known?.path && isPicture(known.path)) {
      state.push("picture", "img", 0).attrs = [
        ["data-path", known.path],
        ["alt", link.target],
      ];
      return true;
    }
    state.push("note_open", "a", 1).attrs = [
      ["href", hrefOfLink(link, known)],
      ["class", known?.path === null ? "missing" : ""],
    ];
    state.push("text", "", 0).content = link.alias ?? inner;
    state.push("note_close", "a", -1);
    return true;
  });
  markdown.core.ruler.push("page", ({ tokens }) => {
    for (const token of tokens.flatMap((each) => [each, ...(each.children ?? [])])) {
      // The page's own headings come first in its outline.
      if (token.type.startsWith("heading_")) token.tag = `h${Math.min(6, Number(token.tag[1]) + 2)}`;
      if (token.type === "link_open") {
        token.attrSet("target", "_blank");
        token.attrSet("rel", "noreferrer");
      }
      if (token.type === "text") {
        token.content = token.content.replace(/^\[([ xX])\] /, (_, mark) => (mark === " " ? "☐ " : "☑ "));
      }
    }
  });
  return markdown;
}

/** An address with a note's ending is that very file, and one without is a name to look up. */
function hrefOfLink({ target, heading }: WikiLink, known: Links[number] | undefined): string {
  const place = heading ? `#${encodeURIComponent(heading)}` : "";
  if (!known) return `${target ? noteHref(target.replace(/\.md$/i, "")) : location.pathname}${place}`;
  if (!known.path) return noteHref(NOTE_ENDING.test(known.meant) ? known.meant : `${known.meant}.md`);
  return `${noteHref(known.path)}${NOTE_ENDING.test(known.path) ? place : "?file"}`;
}

/** A rule among the blocks, so that it never sees the inside of a code block. */
function hideComments(markdown: Renderer): void {
  markdown.block.ruler.after(
    "fence",
    "comment",
    (state, first, end, silent) => {
      const lineAt = (at: number): string => state.src.slice(state.bMarks[at], state.eMarks[at]).trim();
      if (!lineAt(first).startsWith("<!--")) return false;
      let last = first;
      while (last < end && !lineAt(last).includes("-->")) last++;
      if (last === end || !/^(?:(?!-->).)*-->$/.test(lineAt(last))) return false;
      if (!silent) state.line = last + 1;
      return true;
    },
    { alt: ["paragraph"] },
  );
}
