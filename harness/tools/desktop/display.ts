import { randomBytes, randomInt } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Program } from "../../tmux/script.ts";

/** The variables that send a program to a display. Undefined removes one. */
type DisplayVariables = Record<string, string | undefined>;

/**
 * The server says when it listens, and the window manager when it manages. When either ends, all of it does. So it does
 * when the pane is closed, whose hangup the server would survive.
 */
const SESSION = `trap "kill 0" HUP
Xvfb "$DISPLAY" -displayfd 1 -screen 0 "$1x24" -nolisten tcp -noreset -auth "$XAUTHORITY" | {
  read -r _ && dbus-run-session -- openbox --sm-disable --config-file openbox.xml --startup "/bin/sh -c '$2'"
  kill 0
} &
wait`;
const ANNOUNCE = `cd "$XDG_RUNTIME_DIR" && echo "$DISPLAY $DBUS_SESSION_BUS_ADDRESS" >ready.tmp && mv ready.tmp ready`;

const bind = (context: string, event: string, ...actions: string[]): string =>
  `<context name="${context}"><mousebind button="Left" action="${event}">${actions.map((name) => `<action name="${name}"/>`).join("")}</mousebind></context>`;

/** Openbox's own settings have a menu and keys that start a terminal, which would be a shell that nobody allowed. */
const OPENBOX = `<openbox_config xmlns="http://openbox.org/3.4/rc">
<desktops><number>1</number></desktops>
<theme><titleLayout>LMC</titleLayout></theme>
<keyboard><keybind key="A-F4"><action name="Close"/></keybind></keyboard>
<mouse>${[
  bind("Client", "Press", "Focus", "Raise"),
  bind("Titlebar", "Press", "Focus", "Raise"),
  bind("Titlebar", "Drag", "Move"),
  bind("BLCorner BRCorner", "Drag", "Resize"),
  bind("Maximize", "Click", "ToggleMaximize"),
  bind("Close", "Click", "Close"),
].join("\n")}</mouse>
<applications><application class="*"><focus>yes</focus></application></applications>
</openbox_config>`;

/** An X server with a window manager and a session bus of its own. */
export function virtualDisplay(folder: string, size: string): Program {
  writeFileSync(join(folder, "Xauthority"), authority(), { mode: 0o600 });
  writeFileSync(join(folder, "openbox.xml"), OPENBOX);
  const variables = Object.entries(variablesOf(folder, `:${freeNumber()}`));
  return {
    argv: ["/bin/sh", "-c", SESSION, "sh", size, ANNOUNCE],
    cwd: folder,
    env: Object.fromEntries(variables.filter(([, value]) => value)) as Record<string, string>,
    unset: variables.map(([name]) => name),
  };
}

/** `ready` is what the session announced: its display and its bus. */
export function variablesOf(folder: string, ready: string): DisplayVariables {
  const [display, bus] = ready.trim().split(" ");
  return {
    DISPLAY: display,
    DBUS_SESSION_BUS_ADDRESS: bus,
    XAUTHORITY: join(folder, "Xauthority"),
    XDG_RUNTIME_DIR: folder,
    // Toolkits would prefer the owner's Wayland session, and some keep their tree to themselves unless asked.
    XDG_SESSION_TYPE: "x11",
    GDK_BACKEND: "x11",
    QT_QPA_PLATFORM: "xcb",
    QT_LINUX_ACCESSIBILITY_ALWAYS_ON: "1",
    ACCESSIBILITY_ENABLED: "1",
    WAYLAND_DISPLAY: undefined,
    AT_SPI_BUS_ADDRESS: undefined,
    NO_AT_BRIDGE: undefined,
    SESSION_MANAGER: undefined,
  };
}

/** Xvfb's own choice would start at :0, which a login screen may want later. */
function freeNumber(): number {
  const number = randomInt(100, 10_000);
  return existsSync(`/tmp/.X11-unix/X${number}`) ? freeNumber() : number;
}

/** An Xauthority entry for any host and display number. Without one, every user of the machine could connect. */
function authority(): Buffer {
  const field = (bytes: Buffer): Buffer[] => [Buffer.from([0, bytes.length]), bytes];
  const fields = [Buffer.alloc(0), Buffer.alloc(0), Buffer.from("MIT-MAGIC-COOKIE-1"), randomBytes(16)];
  return Buffer.concat([Buffer.from([0xff, 0xff]), ...fields.flatMap(field)]);
}
