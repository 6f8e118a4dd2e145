import { anyOf, PLATFORMS, type Platform, TITLES, titlesWith } from "../../config/chat.ts";
import { misuse } from "../../lib/errors.ts";
import { formatTime } from "../../lib/units.ts";
import type { Pairing } from "../../store/chat-pairings.ts";
import type { ConnectOptions } from "../connect.ts";
import type { Kit } from "../kit.ts";
import { table } from "../output.ts";

export function addChatCommands(kit: Kit): void {
  kit.program.commandsGroup("Chat:");
  kit
    .command("connect <platform>", `set up ${anyOf(PLATFORMS)}, and check it`)
    .option("--new", "ask for the tokens, even if there are some")
    .option("--allow <id...>", "give these users the owner's authority, without pairing")
    .option("--manifest", `print only the ${anyOf(titlesWith("manifest"))} app's manifest`)
    .action(async (name: string, options: ConnectOptions) =>
      (await import("../connect.ts")).connect(kit, platformOf(name), options),
    );
  kit
    .command("pair [code]", "let in whoever got this code from the bot; without one, list who waits")
    .option("--deny", "refuse them")
    .action((code: string | undefined, { deny }: { deny?: boolean }) =>
      code ? kit.show("pair", { code, deny }, pairedView) : kit.show("pairings", {}, pairingsView),
    );
}

function platformOf(name: string): Platform {
  const platform = PLATFORMS.find((each) => each === name.toLowerCase());
  if (platform) return platform;
  throw misuse(`There is no bridge to ${name}.`, `There are: ${PLATFORMS.join(", ")}.`);
}

function pairedView({ name, user, platform, paired }: Pairing & { paired: boolean }): string {
  const who = `${name} (${user}) on ${TITLES[platform]}`;
  return paired ? `${who} now has the owner's authority. ${platform}.allow_from lists who has.` : `${who} is refused.`;
}

function pairingsView(pairings: Pairing[]): string {
  const rows = pairings.map((each) => [each.code, each.platform, each.user, formatTime(each.askedAt), each.name]);
  return rows.length
    ? table(rows, ["CODE", "PLATFORM", "USER", "ASKED", "NAME"])
    : "Nobody waits. A direct message to the bot gets a code.";
}
