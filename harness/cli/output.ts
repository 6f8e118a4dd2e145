const COLOURS = { dim: 2, bold: 1, red: 31, green: 32, yellow: 33, blue: 34 } as const;

export type Colour = keyof typeof COLOURS;

/** Private-use brackets stand for our colours until the text has been made safe. */
const [OPEN, CLOSE] = ["\u{f8f0}", "\u{f8f1}"];

export function paint(colour: Colour, text: string): string {
  return `${OPEN}${String(COLOURS[colour]).padStart(2, "0")}${text}${CLOSE}`;
}

export function print(text: string, stream: NodeJS.WriteStream = process.stdout): void {
  write(`${styled(text, stream)}\n`, stream);
}

/** Text that may come from an agent, with our colours: no control character in it reaches the terminal. */
export function styled(text: string, stream: NodeJS.WriteStream): string {
  const coloured = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  // oxlint-disable-next-line no-control-regex -- these are what it removes
  const safe = text.replace(/\r\n/g, "\n").replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, "�");
  return safe.replace(/\u{f8f0}(0[12]|3[1-4])|\u{f8f1}/gu, (_, code?: string) =>
    coloured ? `\x1b[${Number(code ?? 0)}m` : "",
  );
}

/** Writes text as it is. A reader that has left, as `head` does, is no failure. */
export function write(text: string, stream: NodeJS.WriteStream = process.stdout): void {
  if (!stream.listenerCount("error")) {
    stream.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));
  }
  stream.write(text);
}

export function note(text: string): void {
  print(text, process.stderr);
}

export function printJson(value: unknown): void {
  write(`${JSON.stringify(value, null, 2)}\n`);
}

/** Columns, each as wide as its widest cell. */
export function table(rows: string[][], heading?: string[]): string {
  const all = heading ? [heading.map((cell) => paint("dim", cell)), ...rows] : rows;
  const width = (cell = ""): number => cell.replace(/\u{f8f0}\d\d|\u{f8f1}/gu, "").length;
  const widths = (all[0] ?? []).map((_, column) =>
    all.reduce((widest, row) => Math.max(widest, width(row[column])), 0),
  );
  const pad = (cell: string, column: number): string => cell + " ".repeat((widths[column] ?? 0) - width(cell));
  return all
    .map((row) =>
      row
        .map((cell, column) => (column < row.length - 1 ? pad(cell, column) : cell))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

export function indent(text: string, by = "  "): string {
  return text.replace(/^(?=.)/gm, by);
}
