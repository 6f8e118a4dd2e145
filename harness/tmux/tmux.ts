import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa, type ResultPromise } from "execa";
import type { Home } from "../home/layout.ts";
import { RelayError } from "../lib/errors.ts";
import { writeAtomic } from "../lib/files.ts";
import { turns } from "../lib/turns.ts";
import { socketPath } from "./socket.ts";

export interface Pane {
  id: string;
  pid: number;
  tty: string;
  /** The tmux session, and the name that we gave the window. */
  group: string;
  name: string;
  dead: boolean;
  attached: boolean;
}

export interface Screen {
  text: string;
  /** Someone could be typing: a client is attached, or the pane is in copy mode. */
  inUse: boolean;
}

export const DEATHS_FILE = "pane-died";
const NO_SERVER = /no server running|error connecting|server exited|lost server/;
const END_OF_SCREEN = /\nend-of-screen (\d+)\n?$/;
const PANE = "#{pane_id} #{pane_pid} #{pane_tty} #{session_name} #{window_name} #{pane_dead} #{session_attached}";
const DAEMON = `new-session -d -s daemon /bin/sh -c 'exec /bin/sh "$RELAYGENT_HOME/run/daemon.sh"'`;

/**
 * Paths come from the server's environment, so that none has to be quoted for tmux and then for a shell.
 * `focus-events` must stay off: tmux 3.3 crashes when it writes one to a dead pane.
 * No shell is there to take an `fg`, so Ctrl-Z is kept from the panes. Keys that come fast must not be taken for a
 * paste, which passes by key bindings. So does `send-keys`, and the program is continued after it,
 * more than once because a busy one reads the key late.
 */
const CONFIG = `
set -g exit-empty off
set -g remain-on-exit on
set -g default-size 120x40
set -g automatic-rename off
set -g history-limit 5000
set -g escape-time 10
set -g assume-paste-time 0
set -g mouse on
set -g update-environment ""
set -g status-style "bg=colour236,fg=colour250"
set -g status-left " relaygent "
set -g status-left-length 20
set -g status-right "detach: Ctrl-b d (inside another tmux: Ctrl-b Ctrl-b d) "
set -g status-right-length 70
bind -n C-z display-message -d 4000 "The agent cannot be suspended. Ctrl-b d detaches."
unbind C-z
set-hook -g after-send-keys {
  if -F '#{m/ri:c-z|[ "]\\^z|1a|032,#{hook_arguments}}' {
    run-shell -b 'for pause in 0.2 1 4; do sleep $pause; kill -s CONT -- -#{pane_pid} 2>/dev/null || break; done; true'
  }
}
set-hook -g pane-died { run-shell -b 'echo > "$RELAYGENT_HOME/run/${DEATHS_FILE}"; true' }
set-hook -g session-closed {
  if -F '#{&&:#{@respawn},#{==:#{hook_session_name},daemon}}' { ${DAEMON} ; set -w -t =daemon: remain-on-exit off }
}
`;

/** Our own tmux server. It reads none of the user's configuration, and panes are addressed by id only. */
export class Tmux {
  readonly socket: string;
  readonly #home: Home;
  readonly #inTurn = turns();

  constructor(home: Home) {
    this.#home = home;
    this.socket = socketPath(home.run);
  }

  /** Runs `script` in a new hidden window of `group`, starting the server and the group if need be. */
  open(group: string, name: string, script: string): Promise<Pane> {
    const window = ["-d", "-P", "-F", PANE, "-n", name, "/bin/sh", script];
    return this.#inTurn(async () => {
      const created = await this.#run("new-window", "-t", `=${group}:`, ...window).catch(() =>
        this.#start("new-session", "-s", group, ...window),
      );
      return parsePane(created);
    });
  }

  /** Runs `run/daemon.sh` in a pane that the server reopens whenever it closes. One that is there starts afresh. */
  async hostDaemon(): Promise<void> {
    const script = 'exec /bin/sh "$RELAYGENT_HOME/run/daemon.sh"';
    const create = ["new-session", "-d", "-s", "daemon", "/bin/sh", "-c", script];
    const closeOnExit = ["set", "-w", "-t", "=daemon:", "remain-on-exit", "off"];
    await this.#start("start-server", ";", "set", "-g", "@respawn", "1", ";", ...create, ";", ...closeOnExit).catch(
      (error: Error) => {
        if (!/duplicate session/.test(error.message)) throw error;
        // One that keeps failing may be waiting out a long pause.
        return this.#run("kill-session", "-t", "=daemon");
      },
    );
  }

  async stopRespawning(): Promise<void> {
    await this.#run("set", "-g", "@respawn", "0").catch(() => undefined);
  }

  isRunning(): Promise<boolean> {
    return this.#run("has-session").then(
      () => true,
      (error: Error) => !NO_SERVER.test(error.message),
    );
  }

  /** A server that was told to exit refuses every client, and stays for as long as it has a session. */
  isExiting(): Promise<boolean> {
    return this.#run("has-session").then(
      () => false,
      (error: Error) => /server exited/.test(error.message),
    );
  }

  /** What every pane inherits; nothing without a server. `show-environment` cannot show a value of several lines. */
  async environment(): Promise<NodeJS.ProcessEnv> {
    if (!(await this.isRunning())) return {};
    const file = join(this.#home.run, "environment");
    try {
      await this.#run("run-shell", 'umask 077; /usr/bin/env -0 >"$RELAYGENT_HOME/run/environment"');
      const assignments = readFileSync(file, "utf8").matchAll(/([^=\0]+)=([^\0]*)\0/g);
      return Object.fromEntries(Array.from(assignments, ([, name = "", value]) => [name, value]));
    } finally {
      rmSync(file, { force: true });
    }
  }

  /** After an upgrade of tmux, our server still takes commands, but may refuse every terminal. */
  async versionProblem(): Promise<string | undefined> {
    if (!(await this.isRunning())) return undefined;
    const [server, program] = await Promise.all([this.#run("display-message", "-p", "#{version}"), this.#run("-V")]);
    if (program === `tmux ${server}`) return undefined;
    return `The relay's tmux server is ${server}, and the installed program is now ${program}, which may not be able to attach to it. Run \`relaygent stop\` and \`relaygent start\`: conversations are resumed, and running jobs end.`;
  }

  async panes(): Promise<Pane[]> {
    const listing = await this.#run("list-panes", "-a", "-F", PANE).catch((error: Error) => {
      if (NO_SERVER.test(error.message) || /no current target/.test(error.message)) return "";
      throw error;
    });
    return listing.split("\n").filter(Boolean).map(parsePane);
  }

  /** Undefined when the pane is gone. */
  async screen(pane: string, scrollback = 0): Promise<Screen | undefined> {
    return this.#run(...lookAt(pane, scrollback)).then(parseScreen, () => undefined);
  }

  /** Looks at the pane, and submits `line` there if `isSafe` agrees. One client does both, since a wake-up waits on it. */
  async submitIf(
    pane: string,
    line: string,
    isSafe: (screen: Screen) => boolean,
  ): Promise<{ screen?: Screen; submitted: boolean }> {
    const client = this.#spawn(
      ["set-buffer", "-b", `line${pane}`, line, ";", ...lookAt(pane, 0), ";", "source-file", "-"],
      "pipe",
    );
    let output = "";
    let screen: Screen | undefined;
    let submitted = false;
    client.stdin?.on("error", () => undefined);
    client.stdout.setEncoding("utf8").on("data", (text: string) => {
      output += text;
      if (screen || !END_OF_SCREEN.test(output)) return;
      screen = parseScreen(output);
      submitted = isSafe(screen);
      // tmux 3.3 crashes on a paste into a dead pane, so the server itself checks at the last moment.
      const paste = `paste-buffer -p -d -b 'line${pane}' -t '${pane}' ; send-keys -t '${pane}' Enter`;
      client.stdin?.end(
        submitted ? `if -F -t '${pane}' '#{pane_dead}' '' { ${paste} }\n` : `delete-buffer -b 'line${pane}'\n`,
      );
    });
    await client;
    return { screen, submitted };
  }

  /** The columns and rows of a client that leaves the group's window the size that it is. */
  async clientSize(group: string): Promise<{ cols: number; rows: number }> {
    const [cols = 120, rows = 40] = (
      await this.#run("display-message", "-p", "-t", `=${group}:`, "#{window_width} #{window_height}")
    )
      .split(" ")
      .map(Number);
    // The status line takes one row.
    return { cols, rows: rows + 1 };
  }

  async press(pane: string, key: string): Promise<void> {
    await this.#run("send-keys", "-t", pane, key);
  }

  async show(pane: string): Promise<void> {
    await this.#run("select-window", "-t", pane).catch(() => undefined);
  }

  async close(pane: string): Promise<void> {
    await this.#run("kill-pane", "-t", pane).catch(() => undefined);
  }

  async shutDown(): Promise<void> {
    await this.#run("set", "-g", "@respawn", "0", ";", "kill-server").catch(() => undefined);
  }

  #start(...command: string[]): Promise<string> {
    const config = join(this.#home.run, "tmux.conf");
    writeAtomic(config, CONFIG);
    return this.#run("-f", config, ...command);
  }

  async #run(...command: string[]): Promise<string> {
    const result = await this.#spawn(command, "ignore");
    if (result.failed) throw new RelayError(`tmux failed: ${result.stderr || result.shortMessage}.`);
    return result.stdout;
  }

  #spawn(command: string[], stdin: "ignore" | "pipe"): ResultPromise<{ reject: false; stdin: "ignore" | "pipe" }> {
    const env = { RELAYGENT_HOME: this.#home.root, TMUX: undefined };
    return execa("tmux", ["-u", "-S", this.socket, ...command], {
      env,
      cwd: "/",
      stdin,
      timeout: 10_000,
      reject: false,
    });
  }
}

function lookAt(pane: string, scrollback: number): string[] {
  const capture = ["capture-pane", "-p", "-J", "-S", String(-scrollback), "-t", pane];
  return [...capture, ";", "display-message", "-p", "-t", pane, "end-of-screen #{session_attached}#{pane_in_mode}"];
}

function parseScreen(output: string): Screen {
  const lines = output.replace(END_OF_SCREEN, "").split("\n");
  return {
    text: lines
      .map((line) => line.trimEnd())
      .join("\n")
      .trimEnd(),
    inUse: END_OF_SCREEN.exec(output)?.[1] !== "00",
  };
}

function parsePane(line: string): Pane {
  const [id = "", pid, tty = "", group = "", ...rest] = line.split(" ");
  const [dead, attached] = rest.splice(-2);
  return { id, pid: Number(pid), tty, group, name: rest.join(" "), dead: dead === "1", attached: attached !== "0" };
}
