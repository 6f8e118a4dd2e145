export interface WikiLink {
  /** Empty for a heading of the same note. */
  target: string;
  heading?: string;
  alias?: string;
}

export const WIKI_LINK = /\[\[([^[\]]{1,500})\]\]/;

/** Reads what stands between `[[` and `]]`. */
export function parseWikiLink(inner: string): WikiLink {
  // In a table the bar is written with a backslash before it.
  const [destination = "", alias] = inner.split(/\\?\|/);
  const [target = "", ...headings] = destination.split("#");
  return { target: target.trim(), heading: headings.at(-1)?.trim(), alias: alias?.trim() };
}

/** A link names a heading by its letters and digits alone. */
export function isSameHeading(one: string, other: string): boolean {
  const fold = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  return fold(one) === fold(other);
}
