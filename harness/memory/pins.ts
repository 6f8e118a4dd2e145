import { RelayError } from "../lib/errors.ts";
import type { Database } from "../store/database.ts";

/** Pins are never cut from a packet, so together they must stay well inside one. */
const MAX_TOTAL_CHARS = 20_000;

export interface Pin {
  id: number;
  text: string;
  pinnedAt: number;
}

export function listPins(db: Database): Pin[] {
  return db.all<Pin>("SELECT * FROM pins ORDER BY id");
}

export function addPin(db: Database, text: string): Pin {
  const pins = listPins(db);
  const same = pins.find((pin) => pin.text === text);
  if (same) return same;
  if (pins.reduce((sum, pin) => sum + pin.text.length, text.length) > MAX_TOTAL_CHARS) {
    throw new RelayError(
      "Pins may hold 20,000 characters in all.",
      "Unpin some, or put the text in a note and pin its name.",
    );
  }
  return db.durably(
    () => db.get<Pin>("INSERT INTO pins (text, pinnedAt) VALUES (?, ?) RETURNING *", text, Date.now()) as Pin,
  );
}

export function removePin(db: Database, id: number): Pin {
  const pin = db.get<Pin>("DELETE FROM pins WHERE id = ? RETURNING *", id);
  if (pin) return pin;
  throw new RelayError(`There is no pin ${id}.`, "`relaygent pins` lists them.");
}
