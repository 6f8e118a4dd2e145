import type { Element } from "./driver.ts";
import { middleOf, toPicture, type View } from "./view.ts";

export interface Wanted {
  role?: string;
  title?: string;
}

/** An element that is on the screen, with the window that it is in. */
export interface Placed extends Element {
  window: Element;
}

/** What only arranges others says nothing, unless it has a title. */
const LAYOUT = /^(filler|panel|section|group|scroll (pane|area)|viewport|separator|unknown|redundant object)$/;
/** Systems and people name the same roles differently. */
const SAME_ROLE = [
  ["button", "pushbutton", "togglebutton"],
  ["text", "entry", "textbox", "textfield", "textarea", "passwordtext", "input"],
  ["window", "frame", "dialog"],
  ["label", "statictext", "static"],
  ["tab", "pagetab"],
];

export function onScreen(elements: Element[], { box }: View): Placed[] {
  let window = elements[0] as Element;
  /** The depths of the ancestors that are kept. */
  const above: number[] = [];
  return elements.flatMap((element) => {
    if (element.depth === 0) window = element;
    while ((above.at(-1) ?? -1) >= element.depth) above.pop();
    const says = element.title || element.value || !LAYOUT.test(element.role);
    return says && middleOf(element, box) ? { ...element, window, depth: above.push(element.depth) - 1 } : [];
  });
}

export function matching(elements: Placed[], { role, title = "" }: Wanted): Placed[] {
  const fold = (name: string): string => name.toLowerCase().replace(/^ax|[ _-]/g, "");
  const roles = role && (SAME_ROLE.find((names) => names.includes(fold(role))) ?? [fold(role)]);
  return elements.filter(
    (each) => (!roles || roles.includes(fold(each.role))) && each.title.toLowerCase().includes(title.toLowerCase()),
  );
}

/** The matches that are most likely meant: whole titles before parts, and controls before the labels beside them. */
export function likeliest(matches: Placed[], { title = "" }: Wanted): Placed[] {
  const preferences = [
    (each: Placed): boolean => !title || each.title.toLowerCase() === title.toLowerCase(),
    (each: Placed): boolean => each.depth > 0 && !/^(label|static)/.test(each.role),
  ];
  return preferences.reduce((left, prefers) => (left.some(prefers) ? left.filter(prefers) : left), matches);
}

/** One line each, with the point to click. */
export function outline(elements: Placed[], view: View): string {
  const lines = elements.map((element) => {
    const { depth, role, title, value, states } = element;
    const { x, y } = toPicture(view, middleOf(element, view.box) ?? element);
    const texts = [title && JSON.stringify(title), value && `= ${JSON.stringify(value)}`];
    const parts = [role, ...texts, `@${x},${y}`, ...states];
    return " ".repeat(depth) + parts.filter(Boolean).join(" ");
  });
  return lines.join("\n");
}
