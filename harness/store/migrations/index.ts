import { FORMAT_1 } from "./001-first-release.ts";
import { FORMAT_2 } from "./002-goals-and-limits.ts";
import { FORMAT_3 } from "./003-checkpoints-and-landings.ts";
import { FORMAT_4 } from "./004-report.ts";
import { FORMAT_5 } from "./005-dashboard.ts";

/** One entry per format version, in order. A released entry never changes: add another. */
export const MIGRATIONS: readonly string[] = [FORMAT_1, FORMAT_2, FORMAT_3, FORMAT_4, FORMAT_5];
