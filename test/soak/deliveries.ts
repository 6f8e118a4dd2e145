import type { ModelRequest } from "../../harness/demo/model.ts";
import type { Rig } from "../support/rig.ts";
import type { Run } from "./run.ts";

/** The scripted answer names its request, so the session that gave it can be checked to have had the message. */
export async function falseReceipts(rig: Rig) {
  const { requests } = rig.model;
  return (await rig.api("inbox", { limit: 100_000 })).flatMap(({ id, answer }) => {
    const answering = requests[Number(/^Answer (\d+)\.$/.exec(answer)?.[1]) - 1];
    const hadIt = ({ session, news }: ModelRequest) =>
      session === answering.session && news.includes(`[end of message ${id} `);
    return !answering || requests.some(hadIt) ? [] : `message ${id} counts as answered by a session that never had it`;
  });
}

/** Judged by what the model was sent, and not by the relay's own receipts. */
export function judgeDeliveries(rig: Rig, texts: string[], counts: Run["counts"]) {
  const problems: string[] = [];
  const firstHeard = new Map<string, ModelRequest>();
  const seen = new Set<string>();
  const retired = new Set<string>();
  let acting: string;
  for (const request of rig.model.requests) {
    if (retired.has(request.session)) problems.push(`overlap: ${request.session} acted after its successor`);
    if (acting && acting !== request.session) retired.add(acting);
    acting = request.session;
    // Repeats that follow from a kill, as against those that a predecessor left unanswered.
    const unsure = request.news.match(/\[message \d+ [^\n]*possible repeat\]/)?.[0];
    if (unsure && !seen.has(unsure)) counts.unsureBatches++;
    seen.add(unsure);
    for (const [whole, heading, text] of request.news.matchAll(/(\[message \d+ [^\n]*\])\n[^\n]*(soak-item-\d+;)/g)) {
      // After a failed request, a session sends the same news again.
      const isEcho = seen.has(request.session + whole);
      seen.add(request.session + whole);
      if (!firstHeard.has(text)) firstHeard.set(text, request);
      else if (heading.includes("had it and did not answer")) counts.passedOn += Number(!isEcho);
      else if (heading.includes("possible repeat")) counts.repeats += Number(!isEcho);
      else if (!isEcho) problems.push(`${text} was delivered as new twice`);
    }
  }
  return [...problems, ...texts.filter((text) => !firstHeard.has(text)).map((text) => `${text} was lost`)];
}
