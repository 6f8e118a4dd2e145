import { fold } from "../../lib/text.ts";
import type { Line } from "../../rooms/transcript.ts";
import { asText, type Client } from "./client.ts";
import { formatTags, MAX_LINE_BYTES, splitText, type Tags } from "./line.ts";
import type { Network } from "./network.ts";

/** What a line brings along when it was said over IRC. */
export interface Via {
  client: Client;
  mask: string;
  tags: Tags;
}

type Spoken = Line & { via?: unknown };

/** A stored line as this client must see it: in as many messages as it takes, with the tags that it asked for. */
export function render(network: Network, client: Client, line: Spoken, more?: Tags): string {
  const { id, at, author, kind, text } = line;
  const via = line.via as Via | undefined;
  const source = via?.mask ?? (kind === "agent" ? network.agentMask(author) : `${author}!owner@owner`);
  const start = `:${source} ${kind === "notice" ? "NOTICE" : "PRIVMSG"} ${targetOf(network, client, line)} :`;
  const pieces = splitText(via ? text : readable(line), MAX_LINE_BYTES - Buffer.byteLength(start));
  const [timed, tagged] = [client.caps.has("server-time"), client.caps.has("message-tags")];
  if (!timed && !tagged && !more) return `${start}${pieces.join(`\r\n${start}`)}\r\n`;
  const tagsOf = (index: number): Tags => ({
    ...more,
    ...(timed && { time: new Date(at).toISOString() }),
    ...(tagged && { msgid: index ? `${id}-${index}` : String(id), ...(kind === "agent" && { bot: "" }), ...via?.tags }),
  });
  return pieces.map((piece, index) => `${formatTags(tagsOf(index))}${start}${piece}\r\n`).join("");
}

/** Sends new lines to all that they concern. Clients that see them alike share one rendering. */
export function deliver(network: Network, lines: Spoken[]): void {
  const renderings = new Map<string, Buffer>();
  const rooms = [...new Set(lines.map(({ room }) => room))];
  const speakers = new Set(lines.map(({ via }) => (via as Via | undefined)?.client));
  for (const client of network.people()) {
    const heard = new Set(rooms.filter((room) => concerns(network, client, room)));
    if (!heard.size) continue;
    const isOwn = ({ via, room }: Spoken): boolean =>
      (via as Via | undefined)?.client === client &&
      !client.caps.has("echo-message") &&
      room !== network.rooms.privateKey(fold(client.nick), fold(client.nick));
    const view = [...heard].map((room) => client.channels.get(room) ?? client.nick);
    const caps = ["server-time", "message-tags"].map((cap) => client.caps.has(cap));
    const key = JSON.stringify([speakers.has(client) && client.nick, [...heard], view, caps]);
    const textOf = (line: Spoken): string =>
      heard.has(line.room) && !isOwn(line) ? render(network, client, line) : "";
    const bytes = renderings.get(key) ?? Buffer.from(lines.map(textOf).join(""));
    renderings.set(key, bytes);
    if (bytes.length) client.write(bytes);
  }
}

/** A conversation with an agent is the owner's, on every connection. */
function concerns({ rooms }: Network, client: Client, room: string): boolean {
  const parties = rooms.partiesOf(room);
  return parties.length ? parties.length === 1 || parties.includes(fold(client.nick)) : client.channels.has(room);
}

function targetOf(network: Network, client: Client, { room, author, kind }: Line): string {
  const channel = client.channels.get(room);
  if (channel) return channel;
  const [one = "", other] = network.rooms.partiesOf(room);
  if (other === undefined) return kind === "agent" ? client.nick : network.nickOf(one);
  const recipient = fold(author) === one ? other : one;
  return network.find(recipient)?.nick ?? recipient;
}

/** Of all CTCP, only a person's ACTION is replayed: a client would answer any other again. */
function readable({ kind, text }: Line): string {
  return kind === "owner" && text.startsWith("\x01ACTION ") ? `\x01${asText(text)}\x01` : asText(text);
}
