import { expect, test } from "vitest";
import { saysMoreThanFarewell } from "../../../harness/relay/handoff/last-words.ts";

test.each([
  "",
  "Done.",
  "Letter written",
  "I have written the handoff letter. Ending my turn.",
  "OK. The letter is at kb/letters/main/3.md",
  "Handing off now.",
])("%j answers nothing", (text) => expect(saysMoreThanFarewell(text)).toBe(false));

test.each(["42", "Yes.", "Letter written. The port is 4312.", "The first letter of the alphabet is A."])(
  "%j may be an answer",
  (text) => expect(saysMoreThanFarewell(text)).toBe(true),
);
