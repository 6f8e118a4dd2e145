import { type Format, partBackticks } from "../../markdown/format.ts";

const MARKERS = { bold: "**", italic: "*", strike: "~~" };

/** Discord's Markdown. Mentions are turned off in each request, by `allowed_mentions`. */
export const DISCORD: Format = {
  limit: 2000,
  text: (plain) => plain.replace(/[\\*_~`|<[\]]|^[#>-]/g, "\\$&"),
  literal: partBackticks,
  wrap({ kind, url = "" }, written) {
    if (kind === "quote") return `> ${written}`;
    if (kind === "address") return `<${url}>`;
    if (kind === "link") return `[${written}](<${url}>)`;
    if (kind === "code") return written.includes("`") ? `\`\` ${written} \`\`` : `\`${written}\``;
    return MARKERS[kind] + written + MARKERS[kind];
  },
  block: (written, language) => `\`\`\`${language}\n${written}\n\`\`\``,
};
