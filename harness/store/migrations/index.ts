import { FORMAT_1 } from "./001-first-release.ts";

/** One entry per format version, in order. A released entry never changes: add another. */
export const MIGRATIONS: readonly string[] = [FORMAT_1];
