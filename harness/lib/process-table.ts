import { readdir, readFile } from "node:fs/promises";
import { execa } from "execa";

export interface RunningProcess {
  pid: number;
  parent: number;
  variable(name: string): string | undefined;
}

/** The user's processes whose environment holds `text`. */
export async function processesWith(text: string): Promise<RunningProcess[]> {
  if (process.platform !== "linux") {
    const { stdout } = await execa("ps", ["-xEww", "-o", "pid=,ppid=,command="], { lines: true, timeout: 10_000 });
    return stdout
      .filter((line) => line.includes(text))
      .map((line) => {
        const [pid, parent] = line.trim().split(/\s+/, 2);
        return described(Number(pid), Number(parent), line.split(/ (?=\w+=)/));
      });
  }
  const found: RunningProcess[] = [];
  // What cannot be read has ended meanwhile, or is another user's.
  const readOrEmpty = (path: string): Promise<string> => readFile(path, "utf8").catch(() => "");
  for (const name of await readdir("/proc")) {
    const environment = /^\d+$/.test(name) ? await readOrEmpty(`/proc/${name}/environ`) : "";
    if (!environment.includes(text)) continue;
    const [, parent] = fieldsOf(await readOrEmpty(`/proc/${name}/stat`));
    found.push(described(Number(name), Number(parent), environment.split("\0")));
  }
  return found;
}

/** The fields of `/proc/PID/stat` from the state on. The name before them may hold anything. */
export function fieldsOf(stat: string): string[] {
  return stat.slice(stat.lastIndexOf(")") + 2).split(" ");
}

function described(pid: number, parent: number, environment: string[]): RunningProcess {
  const variable = (name: string): string | undefined =>
    environment.find((assignment) => assignment.startsWith(`${name}=`))?.slice(name.length + 1);
  return { pid, parent, variable };
}
