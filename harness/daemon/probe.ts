import { request } from "node:http";

/** A daemon at work answers well within this. */
export const PROBE_MS = 2000;

/** Whether the daemon's event loop turns. The request has no token, so its refusal is the sign of life. */
export function probe(url: string): Promise<"answers" | "silent" | "gone"> {
  return new Promise((resolve) => {
    const outgoing = request(url, { method: "HEAD", agent: false, timeout: PROBE_MS }, () => settle("answers"));
    const settle = (outcome: "answers" | "silent" | "gone"): void => {
      resolve(outcome);
      outgoing.destroy();
    };
    outgoing
      .on("timeout", () => settle("silent"))
      .on("error", () => settle("gone"))
      .end();
  });
}
