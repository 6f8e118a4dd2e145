import { delimiter } from "node:path";
import { shellQuote } from "../lib/text.ts";
import { exports } from "../tmux/script.ts";

/** These describe one terminal, shell, login or run of a service. Some are read-only in a shell. */
const PASSING =
  /^(_|(OLD)?PWD|SHLVL|E?UID|PPID|(SHELL|BASH)OPTS|TERM(_\w+)?|COLORTERM|COLUMNS|LINES|TMUX(_PANE)?|STY|WINDOWID|GPG_TTY|SSH_(CLIENT|CONNECTION|TTY|AGENT_PID)|XDG_(SESSION_\w+|SEAT|VTNR)|SECURITYSESSIONID|XPC_\w+|INVOCATION_ID|JOURNAL_STREAM|MANAGERPID\w*|SYSTEMD_EXEC_PID|NOTIFY_SOCKET|MEMORY_PRESSURE_\w+)$/;
/** The next login may have these elsewhere. */
const PLACES = /^(SSH_AUTH_SOCK|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR)$/;
/** Where ssh-agent and sshd make a socket under a new name each time. */
const ONE_LOGINS_SOCKET = /\/ssh-\w+\/agent\.\d+$|\/\.ssh\/agent\/s\./;

export interface ServiceEnvironment {
  /** Shell lines that set it. */
  lines: string[];
  leftOut: string[];
  warning: string | undefined;
}

/** A service starts with next to no environment. It gets the running relay's, and over that the installing shell's. */
export function serviceEnvironment(relay: NodeJS.ProcessEnv, shell: NodeJS.ProcessEnv): ServiceEnvironment {
  const folders = new Set([relay.PATH, shell.PATH].flatMap((path) => path?.split(delimiter) ?? []));
  const all: NodeJS.ProcessEnv = { ...relay, ...shell, PATH: [...folders].join(delimiter) };
  const isKept = (name: string): boolean => /^[a-z_]\w*$/i.test(name) && !PASSING.test(name);
  const lines = Object.entries(all).flatMap(([name, value = ""]) => {
    if (!isKept(name)) return [];
    const line = exports({ [name]: value }).join("");
    if (name === "TMPDIR") return `[ ! -d ${shellQuote(value)} ] || ${line}`;
    return PLACES.test(name) ? `[ -n "$${name}" ] && [ ! -e ${shellQuote(value)} ] || ${line}` : line;
  });
  const warning = ONE_LOGINS_SOCKET.test(all.SSH_AUTH_SOCK ?? "")
    ? "SSH_AUTH_SOCK names an ssh agent that ends with this login. For git over ssh after that, use an agent with a fixed socket, or a deploy key."
    : undefined;
  return {
    lines,
    leftOut: Object.keys(all)
      .filter((name) => !isKept(name))
      .sort(),
    warning,
  };
}
