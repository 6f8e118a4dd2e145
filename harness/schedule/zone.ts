import { DAY_MS } from "../lib/units.ts";

/** A zone's clock. A wall time is the number that the same reading would have in UTC. */
export class Zone {
  readonly name: string;
  readonly #format: Intl.DateTimeFormat;

  constructor(name: string) {
    this.name = name;
    this.#format = new Intl.DateTimeFormat("en", { timeZone: name, timeZoneName: "longOffset" });
  }

  offsetAt(instant: number): number {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(this.#format.format(instant)) ?? [];
    return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  }

  wallOf(instant: number): number {
    return instant + this.offsetAt(instant);
  }

  /** A time that happens twice is its first occurrence; one that the clocks skip moves on by the skip. */
  instantOf(wall: number): number {
    const [early, late] = [wall - this.offsetAt(wall - DAY_MS), wall - this.offsetAt(wall + DAY_MS)];
    return this.wallOf(early) === wall || this.wallOf(late) !== wall ? early : late;
  }

  /** As `Tue 2027-03-23 09:00:00 Asia/Shanghai (UTC+08:00)`. */
  describe(instant: number): string {
    const wall = new Date(this.wallOf(instant));
    const offset = /GMT(.*)/.exec(this.#format.format(instant))?.[1] || "+00:00";
    const time = wall.toISOString().slice(0, 19).replace("T", " ").replace(/:00$/, "");
    return `${wall.toUTCString().slice(0, 3)} ${time} ${this.name} (UTC${offset})`;
  }
}
