import { existsSync, mkdirSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import type { Config } from "../config/schema.ts";
import { knownHomes } from "../home/known-homes.ts";
import type { Home } from "../home/layout.ts";
import { absolute, privateTemporaryFolder, readText, resolved } from "../lib/files.ts";
import { hostsIn, REGISTRIES } from "./hosts.ts";
import { joinLimits, type Limits, ruleFor } from "./limits.ts";

// Paths in these lists are in the user's home folder.

const KEYS = [
  ".ssh .gnupg .netrc .git-credentials .config/git/credentials .password-store .local/share/keyrings .vault-token",
  ".aws .azure .config/gcloud .kube .docker .oci .terraform.d .config/doctl .config/rclone .config/gh .config/glab-cli",
  ".pypirc .cargo/credentials.toml .gem/credentials .relaygent .bash_history .zsh_history",
  ".mozilla .config/google-chrome .config/chromium",
].flatMap(words);

/** What runs when the owner opens a shell or uses git. They matter where the owner has made a folder above them writable. */
const STARTUP = words(
  ".profile .bashrc .bash_profile .bash_login .zshrc .zshenv .zprofile .gitconfig .config/fish .config/git .config/systemd Library/LaunchAgents",
);

const CACHES = [
  ".npm .pnpm-store .local/share/pnpm/store .yarn/berry .bun/install/cache .cargo/registry .cargo/git go/pkg",
  ".m2/repository .gradle/caches .nuget/packages",
].flatMap(words);
/** In the system's folder for caches, which also holds programs that run outside. */
const TOOL_CACHES = words("pip uv pypoetry yarn pnpm node-gyp deno go-build composer");

const CREDENTIALS =
  /^(SSH_AUTH_SOCK|SSH_AGENT_PID|GPG_AGENT_INFO|DBUS_SESSION_BUS_ADDRESS|(GH|GITHUB|GITLAB|VAULT)_TOKEN|AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN)|AZURE_CLIENT_SECRET)$/;

/** What holds for every sandbox of a home: what is hidden, and what stays in sight so that programs can run. */
export function commonLimits(root: string, home: Home, programs: string[] = []): Limits {
  const blank = ["/tmp", "/var/tmp", "/run", tmpdir(), process.env.XDG_RUNTIME_DIR || "/run"].map(resolved);
  const homes = [home, ...knownHomes()].map((each) => each.root);
  const hide = [...inHome(KEYS), ...homes, privateTemporaryFolder()].map(resolved);
  const path = (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const packages = programs.map((program) => resolved(program).replace(/(\/node_modules)\/.*/, "$1"));
  const needed = [homedir(), root, process.execPath, "/run/current-system", ...path, ...packages];
  const limits = joinLimits({ blank: process.platform === "linux" ? blank : [], hide });
  const show = [...needed, ...needed.map(resolved)].filter(
    (each) => !blank.includes(each) && ruleFor(limits, each, ["hide", "blank"]) === "blank",
  );
  const ours = words("bin dist hooks harness scripts node_modules package.json").map((name) => join(root, name));
  return joinLimits(limits, { show, guard: [...inHome(STARTUP), ...ours].map(resolved) });
}

/** The usual package caches. One is made if its tool has been here, since a sandbox could not make it. */
export function cacheLimits(): Partial<Limits> {
  const system = process.platform === "darwin" ? "Library/Caches" : process.env.XDG_CACHE_HOME || ".cache";
  const caches = inHome([...CACHES, ...TOOL_CACHES.map((name) => join(system, name))]);
  // npx runs what it finds there without a check.
  const npx = inHome([".npm/_npx"]);
  for (const folder of [...inHome([system]), ...npx]) mkdirSync(folder, { recursive: true });
  const used = caches.filter((folder) => existsSync(folder) || dirname(folder) !== homedir());
  const write = used.filter((folder) => existsSync(dirname(folder)));
  for (const folder of write) mkdirSync(folder, { recursive: true });
  return { write: write.map(resolved), blank: npx.map(resolved) };
}

/** The paths that the owner has added. */
export function ownersLimits({ sandbox }: Config, project: string): Pick<Limits, "write" | "show"> {
  const real = (path: string): string => resolved(absolute(project, path));
  return { write: sandbox.write.map(real), show: sandbox.read.map(real) };
}

/** The usual registries, the mirrors that the owner has set for them, and the hosts that the owner has added. */
export function commonHosts({ sandbox, spawn }: Config): string[] {
  const variables = Object.entries({ ...process.env, ...spawn.env });
  const isMirror = /^(npm_config_registry|YARN_REGISTRY|(PIP|UV)_(EXTRA_|DEFAULT_)?INDEX(_URL)?|GOPROXY)$/i;
  const files = inHome([".npmrc", ".config/pip/pip.conf", ".pip/pip.conf", "/etc/pip.conf"]);
  const lines = files.flatMap((file) => readText(file)?.match(/^[^#;\n=]*(registry|index-url) *=.*/gm) ?? []);
  const mirrors = [...variables.flatMap(([name, value]) => (isMirror.test(name) ? value : [])), ...lines];
  return [...REGISTRIES, ...hostsIn(mirrors), ...sandbox.hosts];
}

/** Inherited variables that hold or lead to the owner's keys. */
export function credentialVariables(): string[] {
  return Object.keys(process.env).filter((name) => CREDENTIALS.test(name));
}

function inHome(paths: string[]): string[] {
  return paths.map((path) => absolute(homedir(), path));
}

function words(line: string): string[] {
  return line.split(" ");
}
