import { discord } from "./discord/platform.ts";
import { slack } from "./slack/platform.ts";
import { telegram } from "./telegram/platform.ts";

/** Each by the name of its folder, which also names its settings and its variables. */
export const DESCRIPTIONS = { slack, discord, telegram };
