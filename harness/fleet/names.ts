import { randomInt } from "node:crypto";
import { misuse } from "../lib/errors.ts";

export const HUMAN = "human";
/** An agent's name is also a folder, a branch, a tmux session and an IRC nick. */
export const NAME = /^[a-z][a-z\d-]{0,23}$/;

const RESERVED = [HUMAN, "main", "everyone", "jam", "predecessor", "relaygent", "owner"];
const WORDS =
  `amber aspen basil birch cedar cliff clover comet coral delta dune ember fern finch fjord flint frost grove
  hazel heron indigo ivy jade juniper kelp lark lotus maple mesa mint moss nova oak onyx otter pearl pine plum quartz reed
  ridge river robin sage slate sparrow tide topaz tulip vale willow wren yarrow zinc`.split(/\s+/);

/** A short word that no agent has had, with a number once all have been used. */
export function freshName(wasUsed: (name: string) => boolean): string {
  const first = randomInt(WORDS.length);
  for (let count = 0; ; count++) {
    const round = Math.floor(count / WORDS.length);
    const name = `${WORDS[(first + count) % WORDS.length]}${round ? round + 1 : ""}`;
    if (!wasUsed(name)) return name;
  }
}

export function checkedName(given: string): string {
  const name = given.trim().toLowerCase();
  if (RESERVED.includes(name)) throw misuse(`The name ${name} is reserved.`, "Choose another.");
  if (NAME.test(name)) return name;
  const form = "Use up to 24 letters, digits and hyphens, starting with a letter.";
  throw misuse(`"${given}" cannot be an agent's name.`, form);
}
