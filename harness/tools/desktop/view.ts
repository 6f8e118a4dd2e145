import { misuse, RelayError } from "../../lib/errors.ts";

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export type Box = Point & Size;

/** A part of the screen, and the size of its picture. */
export interface View {
  box: Box;
  size: Size;
}

/** The model's API shrinks a picture beyond these, and the coordinates that it reads would then be off. */
const MAX_EDGE = 1568;
const MAX_PIXELS = 1_150_000;

export function viewOf(box: Box): View {
  const { width, height } = box;
  const scale = Math.min(1, MAX_EDGE / Math.max(width, height), Math.sqrt(MAX_PIXELS / (width * height)));
  const scaled = (length: number): number => Math.max(1, Math.floor(length * scale));
  return { box, size: { width: scaled(width), height: scaled(height) } };
}

/** The view of a region that is given in the coordinates of another. It has the screen's full detail. */
export function zoom({ box, size }: View, region: Box): View {
  if (region.x + region.width > size.width || region.y + region.height > size.height) throw outside("The region", size);
  const [across, down] = [box.width / size.width, box.height / size.height];
  const [left, top] = [Math.round(region.x * across), Math.round(region.y * down)];
  const width = Math.round((region.x + region.width) * across) - left;
  const height = Math.round((region.y + region.height) * down) - top;
  return viewOf({ x: box.x + left, y: box.y + top, width, height });
}

/** The point of the screen under the middle of a picture's pixel. */
export function toScreen({ box, size }: View, { x, y }: Point): Point {
  if (x >= size.width || y >= size.height) throw outside(`${x},${y}`, size);
  return {
    x: box.x + Math.floor(((x + 0.5) * box.width) / size.width),
    y: box.y + Math.floor(((y + 0.5) * box.height) / size.height),
  };
}

export function toPicture({ box, size }: View, { x, y }: Point): Point {
  return {
    x: Math.floor(((x - box.x + 0.5) * size.width) / box.width),
    y: Math.floor(((y - box.y + 0.5) * size.height) / box.height),
  };
}

/** The middle of what is on the screen of a box, if any of it is. */
export function middleOf(box: Box, screen: Size): Point | undefined {
  const [left, right] = [Math.max(0, box.x), Math.min(screen.width, box.x + box.width)];
  const [top, bottom] = [Math.max(0, box.y), Math.min(screen.height, box.y + box.height)];
  if (left >= right || top >= bottom) return undefined;
  return { x: Math.floor((left + right) / 2), y: Math.floor((top + bottom) / 2) };
}

function outside(what: string, { width, height }: Size): RelayError {
  return misuse(`${what} is outside the screenshot, which is ${width}x${height}.`);
}
