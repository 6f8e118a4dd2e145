import { CLAUDE } from "./claude-code/description.ts";
import { CODEX } from "./codex/description.ts";
import { OPENCODE } from "./opencode/description.ts";
import { PI } from "./pi/description.ts";

export const DESCRIPTIONS = [CLAUDE, CODEX, OPENCODE, PI];

export const ENGINES = DESCRIPTIONS.map(({ name }) => name);
export type EngineName = (typeof ENGINES)[number];
