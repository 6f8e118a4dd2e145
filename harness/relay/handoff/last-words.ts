/** A sentence that only reports the letter or takes leave. */
const FAREWELL =
  /^\W*((ok(ay)?|done|all (set|done)|bye|goodbye|good night)\W*$|(?=.*\bletter\b).*\b(writ|wrote|saved|stored|ready|done|complete|updated|fixed|accepted|is (at|in))|.*\b(hand(ing|ed)?[ -]?(off|over)|successor|ending (my|the) turn)\b)/i;

/**
 * Whether the last words of a turn that ended in a handoff say more than that. It only decides which text is kept:
 * the turn's messages go to the successor either way.
 */
export function saysMoreThanFarewell(text: string): boolean {
  return text
    .split(/(?<=[.!?])\s+|\n/)
    .some((sentence) => /\S/.test(sentence) && !FAREWELL.test(sentence.slice(0, 300)));
}
