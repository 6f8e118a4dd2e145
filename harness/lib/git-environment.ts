import { realpathSync } from "node:fs";
import { dirname } from "node:path";

/**
 * - `project`: someone else's repository. Their settings, filters and ignore rules hold, but cannot change git's output.
 * - `own`: the root of a repository of ours, where no setting of the user's or the machine's counts.
 * - `remote`: the same, talking to the user's remote, which takes their addresses and credentials.
 */
export type GitScope = "project" | "own" | "remote";

/** Hooks and filters inherit git's environment, so it holds only what finds programs and settings. */
const BASIC =
  /^(PATH|HOME|USER|LOGNAME|TMPDIR|TZ|LANG|XDG_CONFIG_HOME|DEVELOPER_DIR|SUDO_UID|GIT_(EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|CEILING_DIRECTORIES|DISCOVERY_ACROSS_FILESYSTEM|LFS_SKIP_SMUDGE))$/;
/** What ssh, proxies and the usual credential helpers read. */
const FOR_REMOTES =
  /^(SSH_(AUTH_SOCK|ASKPASS\w*)|GIT_(SSH\w*|ASKPASS|SSL_\w+|PROXY_\w+|CONFIG_(COUNT|KEY_\d+|VALUE_\d+))|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|CURL_CA_BUNDLE|DISPLAY|DBUS_SESSION_BUS_ADDRESS|XDG_\w+|GNUPGHOME|PASSWORD_STORE_DIR|KRB5CCNAME|GCM_\w+|GH_\w+|(GITHUB|GITLAB)_TOKEN|AWS_PROFILE)$/i;

/** Commits of ours need no identity of the user's. Git never prompts, takes no lock just to read, and speaks English. */
const FIXED = {
  GIT_AUTHOR_NAME: "Relaygent",
  GIT_AUTHOR_EMAIL: "relaygent@localhost",
  GIT_COMMITTER_NAME: "Relaygent",
  GIT_COMMITTER_EMAIL: "relaygent@localhost",
  GIT_OPTIONAL_LOCKS: "0",
  GIT_TERMINAL_PROMPT: "0",
  LANGUAGE: "en",
};

export function gitEnvironment(scope: GitScope, cwd: string): Record<string, string> {
  const inherited = Object.entries(process.env).filter(
    ([name]) => BASIC.test(name) || (scope === "remote" && FOR_REMOTES.test(name)),
  );
  return {
    ...Object.fromEntries(inherited),
    ...FIXED,
    // With our `.git` damaged, git would go on to a repository of the owner's around it.
    ...(scope !== "project" && { GIT_CEILING_DIRECTORIES: dirname(realpathSync(cwd)) }),
    ...(scope === "own" && { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", GIT_ATTR_NOSYSTEM: "1" }),
    // Git knows GIT_CONFIG_GLOBAL from 2.32 on.
    ...(scope === "own" && { HOME: "/dev/null", XDG_CONFIG_HOME: "/dev/null" }),
  };
}

export function gitSettings(scope: GitScope, cwd: string): Record<string, string> {
  return {
    "core.quotePath": "false",
    "core.safecrlf": "false",
    "core.splitIndex": "false",
    "diff.suppressBlankEmpty": "false",
    "i18n.commitEncoding": "UTF-8",
    "i18n.logOutputEncoding": "UTF-8",
    "log.showRoot": "true",
    "log.showSignature": "false",
    ...(scope !== "project" && {
      // Git reads these two from ~/.config/git even when no setting names them.
      "core.attributesFile": "/dev/null",
      "core.excludesFile": "/dev/null",
      "core.autocrlf": "false",
      "core.fsmonitor": "false",
      "core.hooksPath": "/dev/null",
      "gc.autoDetach": "false",
      "push.followTags": "false",
      "push.gpgSign": "false",
      "push.recurseSubmodules": "no",
      "safe.directory": realpathSync(cwd),
    }),
  };
}
