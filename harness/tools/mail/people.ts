import { type Address, addressParser } from "postal-mime";
import { misuse } from "../../lib/errors.ts";
import { oneLine } from "../../lib/text.ts";
import { ADDRESS } from "./addresses.ts";
import { fixWindows1252 } from "./windows-1252.ts";

export interface Person {
  name: string;
  address: string;
}

export function peopleIn(addresses: (Address | undefined)[] = []): Person[] {
  return addresses.flatMap((each) => each?.group ?? each ?? []) as Person[];
}

/** Reads recipients as people write them, and refuses whatever is not plainly an address. */
export function parsePeople(given: string[]): Person[] {
  return given.flatMap((text) => {
    const people = peopleIn(addressParser(text));
    if (people.length && people.every(({ address }) => ADDRESS.test(address))) return people;
    throw misuse(`${JSON.stringify(text)} is no address.`, "Write name@example.com.");
  });
}

/** The address comes first, so that no name can pass for it. */
export function showPeople(people: Partial<Person>[] = []): string {
  const show = ({ name, address = "" }: Partial<Person>): string =>
    oneLine(address, 320) + (name ? ` ${JSON.stringify(oneLine(fixWindows1252(name)))}` : "");
  return people.slice(0, 50).map(show).join(", ");
}
