import { setTimeout as delay } from "node:timers/promises";
import { RelayError } from "../../lib/errors.ts";
import { clip, plural } from "../../lib/text.ts";
import { type Picture, pictureOf, type ToolResult } from "../result.ts";
import { untrusted } from "../untrusted.ts";
import type { AppWindow, Driver, Format } from "./driver.ts";
import { likeliest, matching, onScreen, outline, type Placed, type Wanted } from "./elements.ts";
import { type Box, middleOf, type Point, toScreen, type View, viewOf, zoom } from "./view.ts";

/** An app gets this long to begin its answer, and has settled when two pictures this far apart are the same. */
const REACT_MS = 40;
const STILL_MS = 70;
const SETTLE_MS = 2000;
const APPEAR_MS = 3000;
const LAUNCH_MS = 10_000;
const MAX_TREE_CHARS = 20_000;
const DRAG_STEPS = 10;

/** The screen for the length of one call, in the coordinates of its screenshot. */
export class Screen {
  readonly driver: Driver;
  readonly #whole: View;

  private constructor(driver: Driver, whole: View) {
    this.driver = driver;
    this.#whole = whole;
  }

  static async of(driver: Driver): Promise<Screen> {
    return new Screen(driver, viewOf({ x: 0, y: 0, ...(await driver.size()) }));
  }

  /** A point of the screenshot, or of the one of `region`, on the screen itself. */
  point(at: Point, region?: Box): Point {
    return toScreen(this.#view(region), at);
  }

  /** Apps take a press and a far release for a click, unless the pointer passes through points between. */
  drag(from: Point, to: Point): Promise<void> {
    const [start, end] = [this.point(from), this.point(to)];
    const along = (axis: "x" | "y", step: number): number =>
      Math.round(start[axis] + ((end[axis] - start[axis]) * step) / DRAG_STEPS);
    return this.driver.drag(
      Array.from({ length: DRAG_STEPS + 1 }, (_, step) => ({ x: along("x", step), y: along("y", step) })),
    );
  }

  async picture(format: Format): Promise<Picture> {
    return pictureOf(await this.driver.capture(this.#whole.box, this.#whole.size, format), format);
  }

  /** A screenshot, taken when the screen has stopped changing. */
  async settled(region?: Box): Promise<ToolResult> {
    const { box, size } = this.#view(region);
    const deadline = Date.now() + SETTLE_MS;
    let last: Buffer | undefined;
    for (let pause = delay(REACT_MS); ; ) {
      await pause;
      pause = delay(STILL_MS);
      const shot = await this.driver.capture(box, size, "png");
      const still = last?.equals(shot);
      last = shot;
      if (!still && Date.now() < deadline) continue;
      const what = `${region ? "The region" : "The screen"}, ${size.width}x${size.height}`;
      const hint = region ? " To click by this picture's coordinates, give the same region." : "";
      return { text: `${what}${still ? "" : ", still changing"}.${hint}`, picture: pictureOf(shot, "png") };
    }
  }

  async tree(wanted: Wanted = {}): Promise<ToolResult> {
    const { elements, cut } = await this.driver.tree();
    const text = outline(matching(onScreen(elements, this.#whole), wanted), this.#whole);
    if (!text) return { text: `${noneOf(wanted)} Not every app has a tree: take a screenshot.` };
    const more =
      cut || text.length > MAX_TREE_CHARS ? "\nThis is not all. Give a role or title, or take a screenshot." : "";
    return { text: untrusted("screen", clip(text, MAX_TREE_CHARS)) + more };
  }

  /** Where to click an element, which may take a moment to appear. Its window is brought to the front. */
  async locate(wanted: Wanted, nth: number | undefined): Promise<Point> {
    const element = await this.#find(wanted, nth);
    if (element.states.includes("disabled")) throw new RelayError("That element is disabled, so it was not clicked.");
    const { title, states } = element.window;
    // An open menu is a window without a title, and would close if another took the focus.
    const behind = title && !states.includes("active");
    const window = behind && (await this.driver.windows()).find((each) => each.title === title);
    if (window && !window.active) await this.driver.focus(window.id);
    return middleOf(element, this.#whole.box) as Point;
  }

  async windows(): Promise<ToolResult> {
    const [windows, apps] = await Promise.all([this.driver.windows(), this.driver.apps()]);
    const open = windows.length ? listOf(windows) : "No window is open.";
    return { text: `${open}\nApps to launch: ${clip([...new Set(apps)].sort().join(", "), 5000) || "none listed"}.` };
  }

  async focus(name: string): Promise<void> {
    const windows = await this.driver.windows();
    const wanted = name.toLowerCase();
    const tests = [
      ({ id, title }: AppWindow): boolean => id === name || title.toLowerCase() === wanted,
      ({ app, title }: AppWindow): boolean => `${app}\n${title}`.toLowerCase().includes(wanted),
    ];
    const [first, ...others] = tests.map((test) => windows.filter(test)).find((found) => found.length) ?? [];
    if (first && !others.length) return this.driver.focus(first.id);
    const choice = windows.length ? `Give one's id:\n${listOf(windows)}` : "None is open: use desktop_launch.";
    throw new RelayError(`${first ? "Several windows match" : "No window matches"} ${name}.`, choice);
  }

  /** Starts an app, and waits for its window. */
  async launch(app: string, args: string[], cwd: string): Promise<string> {
    const front = async (): Promise<AppWindow | undefined> =>
      (await this.driver.windows()).find(({ active }) => active);
    const before = await front();
    const { failure, log } = await this.driver.launch(app, args, cwd);
    const output = log ? ` What it prints goes to ${log}` : "";
    for (const deadline = Date.now() + LAUNCH_MS; Date.now() < deadline; ) {
      await Promise.race([delay(60), ...(failure ? [failure] : [])]);
      const now = await front();
      // On macOS an app runs once, and may have been in front already.
      const wasThere = !failure && now?.app.toLowerCase() === app.toLowerCase();
      if (now && (now.id !== before?.id || wasThere)) return `Launched.${output}`;
    }
    return `${app} was started, but no new window came within ${LAUNCH_MS / 1000} s.${output}`;
  }

  async #find(wanted: Wanted, nth: number | undefined): Promise<Placed> {
    for (const deadline = Date.now() + APPEAR_MS; ; await delay(150)) {
      const all = matching(onScreen((await this.driver.tree()).elements, this.#whole), wanted);
      const found = likeliest(all, wanted);
      const chosen = nth ? all[nth - 1] : found.length === 1 && found[0];
      if (chosen) return chosen;
      if (!all.length && Date.now() < deadline) continue;
      if (!all.length) throw new RelayError(noneOf(wanted), "desktop_tree lists what there is; or click by x and y.");
      const list = untrusted("screen", outline(all.slice(0, 30), this.#whole));
      throw new RelayError(`There are ${plural(all.length, "such element")}.`, `Choose with nth, from 1:\n${list}`);
    }
  }

  #view(region: Box | undefined): View {
    return region ? zoom(this.#whole, region) : this.#whole;
  }
}

function listOf(windows: AppWindow[]): string {
  const line = ({ id, app, title, active }: AppWindow): string =>
    `${id} ${app} ${JSON.stringify(title)}${active ? " active" : ""}`;
  return untrusted("windows", windows.map(line).join("\n"));
}

function noneOf({ role, title }: Wanted): string {
  return `No ${role ?? "element"}${title ? ` titled ${JSON.stringify(title)}` : ""} is on the screen.`;
}
