/** Node 20 decodes windows-1252 as Latin-1 unless it streams, so € and curly quotes come out as control characters. */
export function fixWindows1252(text: string): string {
  return text.replace(/[\x80-\x9f]+/g, (run) =>
    new TextDecoder("windows-1252").decode(Buffer.from(run, "latin1"), { stream: true }),
  );
}
