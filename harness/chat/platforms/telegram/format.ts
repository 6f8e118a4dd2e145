import { escapeTags, type Format } from "../../markdown/format.ts";

const TAGS = { bold: "b", italic: "i", strike: "s", code: "code" };

/** Telegram's HTML. It finds `@name` in plain text by itself, so a word joiner follows each `@`. */
export const TELEGRAM: Format = {
  limit: 4096,
  text: (plain) => escapeTags(plain).replace(/(?<!\w)@/g, "@\u2060"),
  literal: escapeTags,
  wrap({ kind, url = "" }, written) {
    if (kind === "quote") return `▎${written}`;
    if (kind === "link" || kind === "address") return `<a href="${escapeTags(url)}">${written}</a>`;
    return `<${TAGS[kind]}>${written}</${TAGS[kind]}>`;
  },
  block: (written, language) =>
    language ? `<pre><code class="language-${language}">${written}</code></pre>` : `<pre>${written}</pre>`,
};
