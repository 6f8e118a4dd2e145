import { existsSync, readdirSync } from "node:fs";
import { readFile, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { RelayError } from "../../lib/errors.ts";
import type { Chord, Modifier } from "../keys.ts";
import { findHammerspoon } from "../needs.ts";
import { type AppWindow, type Click, type Driver, type Format, MAX_ELEMENTS, type Tree } from "./driver.ts";
import { run } from "./run.ts";
import type { Box, Point, Size } from "./view.ts";

const CALL_SECONDS = 30;
const REMEDY = 'Open Hammerspoon, put require("hs.ipc") in ~/.hammerspoon/init.lua, and reload its config.';
const KEYS: Record<string, string> = {
  BackSpace: "delete",
  Delete: "forwarddelete",
  Insert: "help",
  Page_Up: "pageup",
  Page_Down: "pagedown",
};
/** Hammerspoon knows keys, not the characters that Shift makes of them. These are the US layout's. */
const [SHIFTED, UNSHIFTED] = ['~!@#$%^&*()_+{}|:"<>?', "`1234567890-=[]\\;',./"];

interface Options {
  root: string;
  folder: string;
  env: NodeJS.ProcessEnv;
}

/** macOS: each call is a function of `hammerspoon.lua`, run inside Hammerspoon, which holds the system's permissions. */
export class Hammerspoon implements Driver {
  readonly #options: Options;
  #files = 0;

  constructor(options: Options) {
    this.#options = options;
  }

  size(): Promise<Size> {
    return this.#call("size");
  }

  async capture(box: Box, size: Size, format: Format): Promise<Buffer> {
    const file = this.#scratch(format);
    await this.#call("capture", box, size, file, format.toUpperCase());
    return readFile(file).finally(() => rm(file, { force: true }));
  }

  click(at: Point, { button, count, modifiers }: Click): Promise<void> {
    return this.#call("click", at, button === "middle" ? "other" : button, count, namesOf(modifiers));
  }

  move(to: Point): Promise<void> {
    return this.#call("move", to);
  }

  drag(path: Point[]): Promise<void> {
    return this.#call("drag", path);
  }

  scroll(at: Point, by: Point): Promise<void> {
    return this.#call("scroll", at, by);
  }

  type(text: string): Promise<void> {
    return this.#call("type", text.split(/([\n\t])/).filter(Boolean));
  }

  press(chords: Chord[]): Promise<void> {
    const strokes = chords.map(({ modifiers, key }) => {
      const plain = key.length === 1 ? (UNSHIFTED[SHIFTED.indexOf(key)] ?? key.toLowerCase()) : key;
      const held = namesOf(plain === key ? modifiers : [...modifiers, "shift"]);
      return { modifiers: held, key: KEYS[key] ?? plain.toLowerCase() };
    });
    return this.#call("press", strokes);
  }

  windows(): Promise<AppWindow[]> {
    return this.#call("windows");
  }

  focus(id: string): Promise<void> {
    return this.#call("focus", Number(id));
  }

  async apps(): Promise<string[]> {
    return ["/Applications", "/System/Applications", join(homedir(), "Applications")]
      .flatMap((folder) => (existsSync(folder) ? readdirSync(folder) : []))
      .flatMap((name) => (name.endsWith(".app") ? name.slice(0, -4) : []));
  }

  async launch(app: string, args: string[], cwd: string): ReturnType<Driver["launch"]> {
    const options = { env: this.#options.env, cwd, remedy: "desktop_windows lists the apps." };
    await run("open", ["-a", app, ...(args.length ? ["--args", ...args] : [])], options);
    return {};
  }

  tree(): Promise<Tree> {
    return this.#call("tree", MAX_ELEMENTS);
  }

  /** Not through Hammerspoon, where a script that hangs would hang every later call. */
  appleScript(source: string): Promise<string> {
    const { env, folder } = this.#options;
    return run("osascript", ["-"], { env, cwd: folder, input: source, timeout: CALL_SECONDS * 1000, remedy: "" });
  }

  close(): void {}

  async #call<Result>(name: string, ...args: unknown[]): Promise<Result> {
    const { root, folder, env } = this.#options;
    const library = join(root, "harness/tools/desktop/hammerspoon.lua");
    // In a file, because what is typed may be a password, and any user can list a command line.
    const file = this.#scratch("lua");
    await writeFile(file, `return dofile(${toLua(library)})(${[name, ...args].map(toLua).join(", ")})`, {
      mode: 0o600,
    });
    const command = ["-q", "-t", CALL_SECONDS, "-c", `return dofile(${toLua(file)})`];
    const options = { env, cwd: folder, timeout: (CALL_SECONDS + 2) * 1000, remedy: REMEDY };
    const output = await run(findHammerspoon() ?? "hs", command, options).finally(() => rm(file, { force: true }));
    const reply = /^\{.*\}$/m.exec(output)?.[0];
    if (!reply) throw new RelayError(`Hammerspoon answered: ${output.trim() || "nothing"}.`, REMEDY);
    const { result, problem } = JSON.parse(reply) as { result: Result; problem?: string };
    if (problem) throw new RelayError(problem);
    return result;
  }

  #scratch(extension: string): string {
    return join(this.#options.folder, `call${this.#files++}.${extension}`);
  }
}

/** A Lua literal. Every byte of a text that could mean something is written as its number. */
export function toLua(value: unknown): string {
  if (typeof value === "string") {
    const bytes = Buffer.from(value).toString("latin1");
    return `"${bytes.replace(/[^\w ./-]/g, (byte) => `\\${String(byte.charCodeAt(0)).padStart(3, "0")}`)}"`;
  }
  if (Array.isArray(value)) return `{${value.map(toLua).join(", ")}}`;
  if (typeof value !== "object") return JSON.stringify(value);
  const fields = Object.entries(value ?? {}).map(([key, inner]) => `${key} = ${toLua(inner)}`);
  return `{${fields.join(", ")}}`;
}

function namesOf(modifiers: Modifier[]): string[] {
  return modifiers.map((name) => (name === "super" ? "cmd" : name));
}
