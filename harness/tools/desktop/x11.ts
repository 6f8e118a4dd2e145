import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { RelayError } from "../../lib/errors.ts";
import type { Chord } from "../keys.ts";
import { installedApps, launch } from "./apps.ts";
import type { Accessibility } from "./atspi.ts";
import type { AppWindow, Click, Driver, Format, Tree } from "./driver.ts";
import { pieces, spareKeys, withKeysFor } from "./keymap.ts";
import { run } from "./run.ts";
import type { Box, Point, Size } from "./view.ts";

const BUTTONS = { left: 1, middle: 2, right: 3 };
const REMEDY = "Check that the display is there: `relaygent enable desktop` tries it.";
/** Time for an app to read the keys that it was sent, before they change their meaning. */
const KEYS_READ_MS = 300;

interface X11Options {
  env: NodeJS.ProcessEnv;
  /** For scratch files. */
  folder: string;
  /** For what apps print. */
  logs: string;
  /** The owner's keyboard must be left as it was. */
  borrowed: boolean;
}

/** Linux: xdotool, scrot, wmctrl and AT-SPI. */
export class X11 implements Driver {
  readonly #options: X11Options;
  #accessibility: Accessibility | undefined;
  #shots = 0;

  constructor(options: X11Options) {
    this.#options = options;
  }

  async size(): Promise<Size> {
    // `getdisplaygeometry` would give the first monitor alone.
    const root = await this.#run("xdotool", "search --maxdepth 0 --name ^ getwindowgeometry".split(" "));
    const [, width, height] = /Geometry: (\d+)x(\d+)/.exec(root) ?? [];
    return { width: Number(width), height: Number(height) };
  }

  async capture({ x, y, width, height }: Box, size: Size, format: Format): Promise<Buffer> {
    const name = `shot${this.#shots++}`;
    const [whole, small] = [`${name}.${format}`, `${name}-thumb.${format}`];
    const scaled = size.width !== width || size.height !== height;
    const thumb = scaled ? ["--thumb", `${size.width}x${size.height}`] : [];
    const { folder } = this.#options;
    try {
      await this.#run("scrot", ["--silent", "--overwrite", "-a", `${x},${y},${width},${height}`, ...thumb, whole]);
      return await readFile(join(folder, scaled ? small : whole));
    } finally {
      await Promise.all([whole, small].map((file) => rm(join(folder, file), { force: true })));
    }
  }

  async click({ x, y }: Point, { button, count, modifiers }: Click): Promise<void> {
    const hold = (command: string): string[] => modifiers.flatMap((key) => [command, "--delay", "0", key]);
    const click = ["click", "--repeat", count, "--delay", count > 1 ? 20 : 0, BUTTONS[button]];
    await this.#run("xdotool", ["mousemove", x, y, ...hold("keydown"), ...click, ...hold("keyup")]);
  }

  async move({ x, y }: Point): Promise<void> {
    await this.#run("xdotool", ["mousemove", x, y]);
  }

  async drag(path: Point[]): Promise<void> {
    const [first = [], ...rest] = path.map(({ x, y }) => ["mousemove", x, y, "sleep", 0.02]);
    await this.#run("xdotool", [...first, "mousedown", 1, "sleep", 0.05, ...rest.flat(), "mouseup", 1]);
  }

  async scroll({ x, y }: Point, by: Point): Promise<void> {
    const turn = (notches: number, back: number): (string | number)[] =>
      notches ? ["click", "--repeat", Math.abs(notches), "--delay", 5, notches < 0 ? back : back + 1] : [];
    await this.#run("xdotool", ["mousemove", x, y, ...turn(by.y, 4), ...turn(by.x, 6)]);
  }

  async type(text: string): Promise<void> {
    const type = async (input: string): Promise<void> => {
      // xdotool sends a line feed as a key of that name, which apps ignore.
      const keys = input.replaceAll("\n", "\r");
      await this.#run("xdotool", ["type", "--delay", 1, "--file", "-"], keys, 10_000 + keys.length * 20);
    };
    if (/^[\t\n -~]*$/.test(text)) return type(text);
    const display = this.#options.env.DISPLAY ?? "";
    const keymap = await this.#run("xkbcomp", ["-w", 0, "-xkb", display, "-"]);
    const load = (source: string): Promise<string> => this.#run("xkbcomp", ["-w", 0, "-", display], source);
    const room = spareKeys(keymap).length;
    if (!room) throw new RelayError("This keyboard has no spare keys for such text.", "Use the virtual display.");
    try {
      for (const piece of pieces(text, room)) {
        await load(withKeysFor(keymap, piece.foreign));
        await type(piece.text);
        await delay(KEYS_READ_MS);
      }
    } finally {
      if (this.#options.borrowed) await load(keymap);
    }
  }

  async press(chords: Chord[]): Promise<void> {
    const symbol = (key: string): string => (key.length > 1 ? key : `0x${key.charCodeAt(0).toString(16)}`);
    await this.#run("xdotool", ["key", ...chords.map(({ modifiers, key }) => [...modifiers, symbol(key)].join("+"))]);
  }

  async windows(): Promise<AppWindow[]> {
    const [listing, active] = await Promise.all([
      this.#run("wmctrl", ["-lx"]).catch((error: Error) => {
        // It fails like this until there has been a first window.
        if (/Cannot get client list/.test(error.message)) return "";
        throw error;
      }),
      this.#run("xdotool", ["getactivewindow"]).catch(() => ""),
    ]);
    return [...listing.matchAll(/^(0x\w+) +-?\d+ (.+?)  +\S+ ?(.*)$/gm)].map(([, id = "", app = "", title = ""]) => ({
      id,
      app: app.split(".").at(-1) ?? app,
      title,
      active: Number(id) === Number(active),
    }));
  }

  async focus(id: string): Promise<void> {
    await this.#run("xdotool", ["windowactivate", "--sync", id]);
  }

  async apps(): Promise<string[]> {
    return installedApps(this.#options.env).map(({ name }) => name);
  }

  launch(app: string, args: string[], cwd: string): ReturnType<Driver["launch"]> {
    return launch([app, ...args], { ...this.#options, cwd });
  }

  async tree(): Promise<Tree> {
    if (!this.#accessibility?.isOpen) {
      this.#accessibility = await (await import("./atspi.ts")).Accessibility.open(this.#options.env);
    }
    return this.#accessibility.tree();
  }

  close(): void {
    this.#accessibility?.close();
  }

  #run(program: string, args: (string | number)[], input?: string, timeout?: number): Promise<string> {
    const { env, folder } = this.#options;
    // These programs read text by the locale.
    return run(program, args, { env: { ...env, LC_ALL: "C.UTF-8" }, cwd: folder, input, timeout, remedy: REMEDY });
  }
}
