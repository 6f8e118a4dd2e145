import { dirname } from "node:path";

/** What a confined program may reach. It can read all but what is hidden, and the innermost entry decides for a path. */
export interface Limits {
  write: string[];
  /** Read-only, though it lies in a writable folder. */
  guard: string[];
  hide: string[];
  /** Readable, though it lies in a hidden or blank folder. */
  show: string[];
  /** On Linux, an empty folder of its own stands in for each. Other programs' sockets live in these. */
  blank: string[];
  /** Such as `example.com`, `*.example.com` or `localhost:5432`. */
  hosts: string[];
  /** Hosts whose refusal is no news, such as those of an engine's telemetry. */
  quiet: string[];
}

const PATHS = ["write", "guard", "hide", "show", "blank"] as const;
type Rule = (typeof PATHS)[number];

export function joinLimits(...parts: Partial<Limits>[]): Limits {
  const all = (key: keyof Limits): string[] => [...new Set(parts.flatMap((part) => part[key] ?? []))];
  return Object.fromEntries([...PATHS, "hosts", "quiet"].map((key) => [key, all(key as Rule)])) as unknown as Limits;
}

/** The same limits, with each list of paths put through `change`. */
export function withPaths(limits: Limits, change: (paths: string[]) => string[]): Limits {
  return { ...limits, ...Object.fromEntries(PATHS.map((rule) => [rule, change(limits[rule])])) };
}

export function mayWrite(limits: Limits, path: string): boolean {
  return ruleFor(limits, path, ["hide", "guard", "write", "blank"]) === "write";
}

export function mayRead(limits: Limits, path: string): boolean {
  return !["hide", "blank"].includes(ruleFor(limits, path, ["show", "write", "hide", "blank"]) ?? "");
}

/** The innermost of these rules that covers `path`. Of two for one folder, the earlier holds. */
export function ruleFor(limits: Limits, path: string, rules: Rule[]): Rule | undefined {
  for (let at = path; ; at = dirname(at)) {
    const rule = rules.find((each) => limits[each].includes(at));
    if (rule || at === dirname(at)) return rule;
  }
}

/** The runtime would take these for a pattern, and leave the path unguarded. */
export function isPlain(path: string): boolean {
  return !/[*?[\]]/.test(path);
}
