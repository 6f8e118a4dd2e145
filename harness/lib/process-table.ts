import { readdir, readFile } from "node:fs/promises";
import { execa } from "execa";

export interface RunningProcess {
  pid: number;
  parent: number;
  variable(name: string): string | undefined;
}

/** A row of `ps`, where there is no `/proc`. */
export interface ListedProcess {
  pid: number;
  parent: number;
  group: number;
  hasTerminal: boolean;
  startedAt: number;
  /** With the command before it. macOS hides that of its own programs, such as `/bin/sh`. */
  environment: string | undefined;
}

export async function listProcesses(): Promise<ListedProcess[]> {
  const columns = "pid=,ppid=,pgid=,tty=,etime=,command=";
  const { stdout } = await execa("ps", ["-xEww", "-o", columns], { lines: true, timeout: 10_000 });
  return stdout.flatMap((line) => {
    const [, pid, parent, group, terminal, age = "", rest = ""] =
      /^ *(\d+) +(\d+) +(\d+) +(\S+) +(\S+) (.*)/.exec(line) ?? [];
    if (!pid) return [];
    const [seconds = 0, minutes = 0, hours = 0, days = 0] = age.split(/[-:]/).map(Number).reverse();
    return {
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      hasTerminal: terminal !== "??",
      startedAt: Date.now() - (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000,
      environment: / (HOME|PATH|RELAYGENT_\w+)=/.test(rest) ? rest : undefined,
    };
  });
}

/** A process whose environment is hidden is taken to have its parent's, or that of another in its group. */
async function listedWith(text: string): Promise<RunningProcess[]> {
  const all = await listProcesses();
  const ownGroup = all.find(({ pid }) => pid === process.pid)?.group;
  const found = all.filter(({ environment }) => environment?.includes(text));
  // The loop also visits what it adds.
  for (const { pid, group, environment } of found) {
    for (const other of all) {
      const isKin = other.parent === pid || (other.group === group && group !== ownGroup);
      if (isKin && !other.environment) found.push(Object.assign(other, { environment }));
    }
  }
  return found.map(({ pid, parent, environment = "" }) => described(pid, parent, environment.split(/ (?=\w+=)/)));
}

/** The user's processes whose environment holds `text`. */
export async function processesWith(text: string): Promise<RunningProcess[]> {
  if (process.platform !== "linux") return listedWith(text);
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
