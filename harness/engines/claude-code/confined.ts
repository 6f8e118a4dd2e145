import { mkdirSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pathsIn, readText, resolved, statsOf, writeAtomic } from "../../lib/files.ts";
import { hostsIn } from "../../sandbox/hosts.ts";
import { type Needs, OWN, type Place } from "../confined.ts";
import { configFolder, readJson, readState, type Settings, type State, userSettings } from "./user-settings.ts";

// A confined session has a configuration folder of its own. The user's holds things that their own sessions run, such
// as servers, hooks and shell snapshots, beside the files that every session must write.

const LOGIN = ".credentials.json";
const SETTINGS = "settings.json";
const STATE = "claude.json";
/** The user's own, read through a link. */
const LINKED = /^(CLAUDE\.md|rules|skills|agents|commands|plugins|hooks|output-styles|keybindings\.json)$/;
/** A resumed conversation needs these again. */
const KEPT = ["projects", "tasks", "todos", "plans", "file-history"];
const HOSTS = ["api.anthropic.com", "platform.claude.com", "console.anthropic.com", "claude.ai"];
const QUIET = ["*.datadoghq.com", "*.sentry.io", "statsig.anthropic.com", "downloads.claude.ai"];

export function confinedConfigOf(folder: string): string {
  return join(folder, OWN, "claude");
}

export function privatePaths(): string[] {
  return [LOGIN, "projects", "sessions", "history.jsonl"].map((name) => join(configFolder(), name));
}

/** The lasting name of a transcript that a confined session names through its own folder. */
export function lastingPath(transcript: string): string {
  return transcript.includes(`${confinedConfigOf("/")}/projects/`) ? resolved(transcript) : transcript;
}

export function needs(place: Place): Needs {
  const { config, cwd, folder, kept, temporary, apart } = place;
  const [own, theirs] = [confinedConfigOf(folder), configFolder()];
  writeAtomic(join(own, SETTINGS), readText(join(theirs, SETTINGS)) ?? "{}");
  for (const path of pathsIn(theirs)) if (LINKED.test(basename(path))) symlinkSync(path, join(own, basename(path)));
  for (const name of KEPT) {
    if (!statsOf(join(kept, name))) mkdirSync(join(kept, name));
    symlinkSync(join(kept, name), join(own, name));
  }
  symlinkSync(keepState(kept), join(own, ".claude.json"));
  const env = { ...process.env, ...config.spawn.env, ...variablesOf(place) };
  return {
    write: apart ? [] : conversationsOf(cwd, kept),
    guard: [join(own, SETTINGS)],
    show: [theirs],
    hosts: [...HOSTS, ...endpointsOf(env)],
    variables: env.CLAUDE_CODE_USE_BEDROCK ? /^AWS_/ : undefined,
    quiet: QUIET,
    logins: process.platform === "linux" ? [{ owners: join(theirs, LOGIN), copy: join(own, LOGIN) }] : [],
    env: {
      CLAUDE_CONFIG_DIR: own,
      CLAUDE_CODE_TMPDIR: temporary,
      // It could write neither.
      DISABLE_AUTOUPDATER: "1",
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
      // This names its entry in the keychain.
      ...(process.platform === "darwin" && { CLAUDE_SECURESTORAGE_CONFIG_DIR: process.env.CLAUDE_CONFIG_DIR ?? "" }),
    },
  };
}

/** The conversations of its folder stay where Claude Code finds them outside a sandbox too. */
function conversationsOf(cwd: string, kept: string): string[] {
  const name = cwd.replace(/[^a-zA-Z0-9]/g, "-").slice(0, 200);
  const [real, link] = [join(configFolder(), "projects", name), join(kept, "projects", name)];
  mkdirSync(real, { recursive: true });
  if (!statsOf(link) && statsOf(join(kept, "projects"))?.isDirectory()) symlinkSync(real, link);
  return [real];
}

/** A copy of the user's state, with the dialogs that were answered in any sandbox of this home. */
function keepState(kept: string): string {
  const copies = pathsIn(dirname(kept)).map((folder) => join(folder, STATE));
  const states = [...copies.flatMap((copy) => (statsOf(copy)?.isFile() && readJson<State>(copy)) || []), readState()];
  const state: State = Object.assign({}, ...states);
  const projects = { ...states.at(-1)?.projects };
  for (const [path, project] of states.flatMap((each) => Object.entries(each.projects ?? {}))) {
    if (project?.hasTrustDialogAccepted) projects[path] = { ...projects[path], hasTrustDialogAccepted: true };
  }
  const approved = [...new Set(states.flatMap((each) => each.customApiKeyResponses?.approved ?? []))];
  const customApiKeyResponses = { ...state.customApiKeyResponses, approved };
  writeAtomic(join(kept, STATE), JSON.stringify({ ...state, projects, customApiKeyResponses }));
  return join(kept, STATE);
}

/** Those of the owner's alone: an agent could have written the project's settings. */
function variablesOf({ config, cwd }: Place): Record<string, string> {
  const files = userSettings(cwd).filter(({ path, managed }) => managed || path === join(configFolder(), SETTINGS));
  return Object.assign({}, ...files.map(({ settings }) => settings?.env), (config.agent.settings as Settings).env);
}

function endpointsOf(env: NodeJS.ProcessEnv): string[] {
  const region = env.AWS_REGION ?? "us-east-1";
  return [
    ...hostsIn(Object.keys(env).map((name) => (/^ANTHROPIC_\w*BASE_URL$/.test(name) ? env[name] : undefined))),
    ...(env.CLAUDE_CODE_USE_BEDROCK ? ["bedrock-runtime", "bedrock", "sts"] : []).map(
      (service) => `${service}.${region}.amazonaws.com`,
    ),
    ...(env.CLAUDE_CODE_USE_VERTEX ? [`${env.CLOUD_ML_REGION}-aiplatform`, "aiplatform", "oauth2"] : []).map(
      (service) => `${service}.googleapis.com`,
    ),
    ...(env.ANTHROPIC_FOUNDRY_RESOURCE ? [`${env.ANTHROPIC_FOUNDRY_RESOURCE}.services.ai.azure.com`] : []),
  ];
}
