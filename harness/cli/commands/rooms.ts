import { formatTime } from "../../lib/units.ts";
import type { RoomState } from "../../rooms/rooms.ts";
import type { ResultOf } from "../../verbs/index.ts";
import type { IrcAccess } from "../../verbs/parts.ts";
import { type Kit, textOf, wholeNumber } from "../kit.ts";
import { indent, paint, table } from "../output.ts";

export function addRoomCommands(kit: Kit): void {
  kit.program.commandsGroup("Rooms:");
  kit.command("rooms", "list the rooms").action(() => kit.show("rooms", {}, roomsView));
  kit
    .command(
      "say <text...>",
      "say something in a room, which is made if need be; @name, @everyone or @jam addresses it",
    )
    .option("--in <room>", "the room", "default")
    .action(async (words: string[], { in: room }: { in: string }) => {
      await kit.show("say", { room, text: await textOf(words) }, ({ room: name, asked, notices }) =>
        [
          `Said in #${name}.${asked.length ? ` Asked: ${asked.join(", ")}. \`relaygent room show ${name}\` shows the answers.` : ""}`,
          ...notices,
        ].join("\n"),
      );
    });

  const room = kit.command("room", "read and run one room");
  kit
    .command("show [room]", "print its last lines", room)
    .option("-n, --limit <count>", "how many", wholeNumber, 50)
    .action((name: string | undefined, { limit }: { limit: number }) =>
      kit.show("room", { room: name, limit }, roomView),
    );
  kit
    .command("join <room>", "make it, or bring it back from the knowledge base", room)
    .action((name: string) => kit.show("room", { room: name, join: true }, roomView));
  kit
    .command("topic <room> [text...]", "set or clear its topic", room)
    .action((name: string, words: string[]) => kit.show("topic", { room: name, text: words.join(" ") }, headingOf));
  const seatCommands = {
    invite: "add an agent",
    kick: "take an agent out",
    mute: "give an agent no turns",
    unmute: "give it turns again",
  };
  for (const [name, summary] of Object.entries(seatCommands) as [keyof typeof seatCommands, string][]) {
    kit
      .command(`${name} <room> <agent>`, summary, room)
      .action((within: string, agent: string) => kit.show(name, { room: within, agent }, headingOf));
  }
  kit
    .command("continue [room]", "renew its turn budget", room)
    .action((name?: string) =>
      kit.show("continue", { room: name }, ({ waiting }) => (waiting ? "The agents go on." : "No turn was waiting.")),
    );
  kit
    .command("save [room]", "write its transcript to the knowledge base", room)
    .action((name?: string) => kit.show("save", { room: name }, ({ path }) => `Saved to ${path}`));
  kit.command("irc", "print how to connect from irssi, WeeChat and ERC").action(() => kit.show("irc", {}, accessView));
}

function roomsView(rooms: RoomState[]): string {
  const rows = rooms.map((room) => [`#${room.name}`, rosterOf(room), room.topic]);
  return table(rows) || "There is no room yet. `relaygent say TEXT` opens the default one.";
}

function rosterOf({ agents }: RoomState): string {
  return (
    agents
      .map(({ agent, muted, answering }) => `${agent}${muted ? " (muted)" : answering ? " (answering)" : ""}`)
      .join(", ") || "no agent"
  );
}

function headingOf(room: RoomState): string {
  return `${paint("bold", `#${room.name}`)}  ${rosterOf(room)}${room.topic && `\n${room.topic}`}`;
}

function roomView(room: ResultOf<"room">): string {
  const lines = room.lines.map(
    ({ at, author, text }) => `${paint("dim", formatTime(at))} ${paint("bold", author)}\n${indent(text)}`,
  );
  const held = room.held
    ? [paint("yellow", `The turn budget is spent. \`relaygent room continue ${room.name}\` goes on.`)]
    : [];
  return [`${headingOf(room)}\n`, ...lines, ...held].join("\n").trimEnd();
}

function accessView({ host, port, tls, password }: IrcAccess): string {
  const rows = [
    ["irssi", `/connect ${tls ? "-tls" : "-notls"} ${host} ${port} ${password}`],
    ["WeeChat", `/server add relaygent ${host}/${port} ${tls ? "-tls" : "-notls"} -password=${password}`],
    ["", `/connect relaygent${tls ? "    (before WeeChat 4.0, -tls is spelled -ssl)" : ""}`],
    [
      "ERC",
      `(${tls ? "erc-tls" : "erc"} :server "${host}" :port ${port} :nick "me" :password ${JSON.stringify(password)})`,
    ],
  ];
  return `The IRC server is at ${host}, port ${port}${tls ? ", with TLS" : ""}. Its password is ${password}\n\n${table(rows)}\n\nThen /join #default`;
}
