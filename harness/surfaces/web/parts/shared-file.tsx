import type { VNode } from "preact";
import { call } from "../api.ts";
import { Act } from "./basics.tsx";

const PICTURE = /\.(png|jpe?g|gif|webp|svg)$/i;
const DOWNLOAD_STARTS_MS = 60_000;

export function isPicture(path: string): boolean {
  return PICTURE.test(path);
}

/** An address for an `img`, in which no script of an SVG runs. */
export async function pictureAt(path: string): Promise<string> {
  const type = PICTURE.exec(path)?.[1]?.toLowerCase().replace("jpg", "jpeg").replace("svg", "svg+xml");
  return `data:image/${type};base64,${(await call("file", { path })).base64}`;
}

/** Saves a file on this device. It is never opened as a page of ours, since an agent wrote it. */
export function Download({ path, agent }: { path: string; agent?: string }): VNode {
  const name = path.split("/").at(-1) ?? path;
  const download = async (): Promise<void> => {
    const { base64 } = await call("file", { path, agent });
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_STARTS_MS);
  };
  return <Act does={download}>Download {name}</Act>;
}
