export type ErrorKind = "failure" | "misuse" | "forbidden" | "unknown" | "down" | "storage";

/** Says what went wrong and what to do next, in one line. */
export class RelayError extends Error {
  override readonly name = "RelayError";
  readonly kind: ErrorKind;

  /** The CLI and what it loads on demand are bundled apart, and each has its own copy of this class. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof Error && value.name === "RelayError";
  }

  constructor(problem: string, remedy = "", kind: ErrorKind = "failure") {
    super(`${problem} ${remedy}`.trim());
    this.kind = kind;
  }
}

/** The caller asked for something wrong, and nothing has failed. */
export function misuse(problem: string, remedy = ""): RelayError {
  return new RelayError(problem, remedy, "misuse");
}

export function forbidden(problem: string, remedy = ""): RelayError {
  return new RelayError(problem, remedy, "forbidden");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
