import { spawn } from "node:child_process";
import { once } from "node:events";
import { RelayError } from "../lib/errors.ts";
import { styled } from "./output.ts";

/** Shows text from an agent through the pager that git would use in `cwd`. */
export async function page(text: string, cwd: string): Promise<void> {
  const env = { LESS: "FRX", LV: "-c", ...process.env };
  const script =
    'pager=$(git var GIT_PAGER) && { [ "$pager" != less ] || command -v less >/dev/null || pager=cat; } && eval "$pager"';
  const pager = spawn("/bin/sh", ["-c", script], { cwd, env, stdio: ["pipe", "inherit", "inherit"] });
  // A reader who leaves early closes the pipe, and Ctrl-C is the pager's to answer.
  pager.stdin.on("error", () => undefined).end(`${styled(text, process.stdout)}\n`);
  process.on("SIGINT", () => undefined);
  const [status] = (await once(pager, "close")) as [number | null];
  if (status === 126 || status === 127) {
    throw new RelayError("The pager did not start.", "Correct PAGER or core.pager.");
  }
}
