import { execa } from "execa";
import { findProgram, publicEnvironment } from "../lib/environment.ts";
import { misuse, RelayError } from "../lib/errors.ts";
import { git } from "../lib/git.ts";
import { oneLine } from "../lib/text.ts";
import { within } from "../lib/waiting.ts";

const GH_MS = 60_000;
const PAGE = 100;
const MAX_PAGES = 100;
/** GitHub asks for at least a minute when it names no time. */
const SECONDARY_LIMIT_MS = 60_000;

export interface PullRequest {
  url: string;
  host: string;
  /** `repos/OWNER/NAME`. */
  repository: string;
  number: number;
}

export class RateLimit extends Error {
  readonly until: number;

  constructor(until: number) {
    super("GitHub's rate limit is reached.");
    this.until = until;
  }
}

/** GitHub has answered, with another status than 200. */
export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Any address of a pull request, also of its files or of one comment. */
export function parsePullRequest(text: string): PullRequest {
  const form =
    /^<?(?:https?:\/\/)?(?:www\.)?([a-z\d.-]+)\/(\w[\w.-]*\/(?!\.\.?\/)[\w.-]+)\/pull\/([1-9]\d{0,9})(?:[/?#|]\S*)?>?$/;
  const [, host, name, number] = form.exec(text.trim().toLowerCase()) ?? [];
  if (host) {
    return { url: `https://${host}/${name}/pull/${number}`, host, repository: `repos/${name}`, number: Number(number) };
  }
  throw misuse(
    `"${oneLine(text)}" is not a pull request's address.`,
    "Write it like https://github.com/OWNER/NAME/pull/7",
  );
}

/** The pull request at `url`, or that of the branch in `cwd`. A host that the project does not use is never sent a token. */
export async function findPullRequest(url: string | undefined, cwd: string): Promise<PullRequest> {
  if (url === undefined) {
    const { stdout, stderr, failed } = await gh(["pr", "view", "--json", "url", "--jq", ".url"], cwd);
    if (failed) {
      throw new RelayError(`This branch's pull request was not found: ${oneLine(stderr, 200)}`, "Give its address.");
    }
    return parsePullRequest(stdout);
  }
  const found = parsePullRequest(url);
  if (["github.com", process.env.GH_HOST?.toLowerCase()].includes(found.host)) return found;
  const remotes = (await git(cwd, ["remote", "-v"])).toLowerCase().split(/[\s@/:]+/);
  if (remotes.includes(found.host)) return found;
  throw new RelayError(
    `${found.host} is not a host of this project's remotes.`,
    "Add the remote, or set GH_HOST before `relaygent start`.",
  );
}

/** Reads GitHub's REST API. An unchanged page is answered by its ETag, which costs none of the rate limit. */
export class GitHub {
  readonly #host: string;
  readonly #cwd: string;
  readonly #cache = new Map<string, { etag: string; body: unknown }>();

  constructor(host: string, cwd: string) {
    this.#host = host;
    this.#cwd = cwd;
  }

  async get<Body>(path: string): Promise<Body> {
    const known = this.#cache.get(path);
    const condition = known ? ["-H", `If-None-Match: ${known.etag}`] : [];
    const { stdout, stderr } = await gh(["api", "--include", "--hostname", this.#host, ...condition, path], this.#cwd);
    const [, status, head = "", text = ""] = /^HTTP\S* (\d+)(.*?)\n\r?\n(.*)$/s.exec(stdout) ?? [];
    const header = (name: string): string | undefined => new RegExp(`^${name}: (.*)`, "im").exec(head)?.[1];
    if (status === "304" && known) return known.body as Body;
    const [retryAfter, isUsedUp] = [header("retry-after"), header("x-ratelimit-remaining") === "0"];
    if (status === "429" || (status === "403" && (retryAfter || isUsedUp || /rate limit/i.test(text)))) {
      if (retryAfter) throw new RateLimit(Date.now() + Number(retryAfter) * 1000);
      throw new RateLimit((isUsedUp && Number(header("x-ratelimit-reset")) * 1000) || Date.now() + SECONDARY_LIMIT_MS);
    }
    if (status !== "200") {
      const message = `gh could not read ${path}: ${oneLine(stderr, 200)} Check the address and \`gh auth status\`.`;
      throw status ? new Refusal(Number(status), message) : new RelayError(message);
    }
    const body: unknown = JSON.parse(text);
    const etag = header("etag");
    if (etag) this.#cache.set(path, { etag, body });
    return body as Body;
  }

  /** Every item of a list. `field` names the list where it comes inside an object. */
  async all<Item>(path: string, field?: string): Promise<Item[]> {
    const items: Item[] = [];
    for (let page = 1; page <= MAX_PAGES; page++) {
      const body = await this.get<Record<string, Item[]> & Item[]>(
        `${path}${path.includes("?") ? "&" : "?"}per_page=${PAGE}&page=${page}`,
      );
      const more = field ? body[field] : body;
      if (!Array.isArray(more)) throw new RelayError(`GitHub's answer for ${path} holds no list.`);
      items.push(...more);
      if (more.length < PAGE) return items;
    }
    throw new RelayError(`${path} has more than ${PAGE * MAX_PAGES} items.`);
  }

  /** Drops the pages of commits other than `sha`. */
  forgetAllBut(sha: string): void {
    for (const path of this.#cache.keys()) {
      if (/\/commits\/|head_sha=/.test(path) && !path.includes(sha)) this.#cache.delete(path);
    }
  }
}

async function gh(args: string[], cwd: string): Promise<{ stdout: string; stderr: string; failed: boolean }> {
  if (!findProgram("gh")) {
    throw new RelayError("Watching needs the GitHub CLI.", "Install `gh`, and run `gh auth login`.");
  }
  const env = {
    ...publicEnvironment(),
    GH_PROMPT_DISABLED: "1",
    GH_NO_UPDATE_NOTIFIER: "1",
    GH_FORCE_TTY: "",
    CLICOLOR_FORCE: "0",
    NO_COLOR: "1",
  };
  const options = { cwd, env, extendEnv: false, stdin: "ignore", timeout: GH_MS, reject: false } as const;
  // A program that gh has started can hold its pipes open after gh itself is killed.
  const result = await within(GH_MS, execa("gh", args, { ...options, stripFinalNewline: false }));
  if (result && !result.timedOut) return result;
  throw new RelayError(`gh gave no answer within ${GH_MS / 1000} s.`, "Check the network and `gh auth status`.");
}
