/** A line without its tags and its CRLF. */
export const MAX_LINE_BYTES = 510;

const UNESCAPED: Record<string, string> = { ":": ";", s: " ", r: "\r", n: "\n" };
const ESCAPED: Record<string, string> = { ";": "\\:", " ": "\\s", "\r": "\\r", "\n": "\\n", "\\": "\\\\" };

export type Tags = Record<string, string>;

export interface IrcMessage {
  tags?: Tags;
  source?: string;
  command: string;
  params: string[];
}

/** Undefined for a line with no command. */
export function parseLine(line: string): IrcMessage | undefined {
  let at = 0;
  const word = (): string => {
    const end = line.indexOf(" ", at);
    const found = line.slice(at, end < 0 ? undefined : end);
    at += found.length;
    while (line[at] === " ") at++;
    return found;
  };
  if (line[0] === " ") word();
  const tags = line[at] === "@" ? parseTags(word().slice(1)) : undefined;
  const source = line[at] === ":" ? word().slice(1) : undefined;
  const command = word();
  const params: string[] = [];
  while (at < line.length && line[at] !== ":") params.push(word());
  if (at < line.length) params.push(line.slice(at + 1));
  return command ? { tags, source, command, params } : undefined;
}

/** Whatever the parameters hold, the result is one line with as many parameters. */
export function formatLine({ tags, source, command, params }: IrcMessage): string {
  const words = params.map((param, index) => {
    if (index === params.length - 1) return `:${param.replace(/[\0\r\n]/g, " ")}`;
    return /^[^:\0\r\n ][^\0\r\n ]*$/.test(param) ? param : "*";
  });
  const line = `${source ? `:${source} ` : ""}${[command, ...words].join(" ")}`;
  return `${formatTags(tags)}${fitting(line, MAX_LINE_BYTES)}\r\n`;
}

export function formatTags(tags: Tags = {}): string {
  const all = Object.entries(tags).map(([key, value]) =>
    value ? `${key}=${value.replace(/[; \r\n\\]/g, (character) => ESCAPED[character] ?? "")}` : key,
  );
  return all.length ? `@${all.join(";")} ` : "";
}

/** Cuts text into pieces of at most `bytes`, at line ends and then at spaces, and never within a character. */
export function splitText(text: string, bytes: number): string[] {
  const pieces: string[] = [];
  for (let rest of text.split(/\r\n?|\n/)) {
    do {
      let piece = fitting(rest, bytes);
      if (piece.length < rest.length) {
        const space = piece.lastIndexOf(" ") + 1;
        const cluster = new Intl.Segmenter().segment(rest.slice(0, piece.length + 2)).containing(piece.length)?.index;
        piece = piece.slice(0, space > piece.length / 2 ? space : cluster || piece.length);
      }
      // An empty message is an error on the wire.
      pieces.push(piece || " ");
      rest = rest.slice(piece.length);
    } while (rest);
  }
  return pieces;
}

function parseTags(text: string): Tags {
  const pairs = text.split(";").map((tag) => {
    const [key = "", ...value] = tag.split("=");
    const unescaped = value.join("=").replace(/\\(.?)/gs, (_, character: string) => UNESCAPED[character] ?? character);
    return [key, unescaped] as const;
  });
  return Object.fromEntries(pairs.filter(([key]) => key));
}

/** The longest start of `text` that is whole characters within `bytes`. */
function fitting(text: string, bytes: number): string {
  if (text.length * 3 <= bytes || (text.length <= bytes && Buffer.byteLength(text) <= bytes)) return text;
  return text.slice(0, new TextEncoder().encodeInto(text.slice(0, bytes + 1), new Uint8Array(bytes)).read);
}
