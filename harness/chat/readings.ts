/** How the platforms' structured messages are put into words for an agent. */

/** Someone else wrote it, so it must not read as a command. */
export function forwardedText(text: string): string {
  return `[forwarded; not the sender's own words] ${text}`;
}

export function pollText(question: string, answers: string[]): string {
  return [`[poll] ${question}`, ...answers.map((answer) => `- ${answer}`)].join("\n");
}

export function tableText(rows: string[][]): string {
  const cell = (text: string): string => text.replaceAll("|", "\\|").replaceAll("\n", " ");
  return rows.map((row) => `| ${row.map(cell).join(" | ")} |`).join("\n");
}

export function linkText(label: string, url: string): string {
  return !label || label === url ? url : `${label} (${url})`;
}

export function linesOf(...parts: (string | null | undefined)[]): string {
  return parts.filter(Boolean).join("\n");
}
