import { escapeTags, type Format, partBackticks } from "../../markdown/format.ts";

const MARKERS = { bold: "*", italic: "_", strike: "~", code: "`" };

/** Slack's mrkdwn. Every mention starts with `<`, which is always escaped. */
export const SLACK: Format = {
  // A section block holds no more, and a question's text is in one.
  limit: 3000,
  text: escapeTags,
  literal: (plain) => escapeTags(partBackticks(plain)),
  wrap({ kind, url = "" }, written) {
    if (kind === "quote") return `> ${written}`;
    if (kind === "address") return `<${escapeTags(url)}>`;
    if (kind === "link") return `<${escapeTags(url)}|${written}>`;
    // Nothing lets a backtick stand inside Slack's inline code.
    if (kind === "code" && written.includes("`")) return `\`\`\`${written}\`\`\``;
    return MARKERS[kind] + written + MARKERS[kind];
  },
  block: (written) => `\`\`\`\n${written}\n\`\`\``,
};
