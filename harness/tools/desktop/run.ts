import { execFile } from "node:child_process";
import { RelayError } from "../../lib/errors.ts";
import { oneLine } from "../../lib/text.ts";

interface RunOptions {
  env: NodeJS.ProcessEnv;
  cwd: string;
  input?: string;
  timeout?: number;
  /** What to do if it fails. */
  remedy: string;
}

/** What a short-lived program prints. An action runs several in a row, so this is Node's own light call. */
export function run(program: string, args: (string | number)[], options: RunOptions): Promise<string> {
  const { env, cwd, input, timeout = 10_000, remedy } = options;
  return new Promise((resolve, reject) => {
    const limits = { timeout, killSignal: "SIGKILL" as const, maxBuffer: 16 << 20 };
    const child = execFile(program, args.map(String), { env, cwd, ...limits }, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      const problem = error.killed
        ? `${program} did not finish within ${Math.round(timeout / 1000)} s.`
        : `${program} failed: ${oneLine(stderr || stdout || String(error.code), 300).replace(/\.$/, "")}.`;
      reject(new RelayError(problem, remedy));
    });
    child.stdin?.on("error", () => undefined).end(input);
  });
}
