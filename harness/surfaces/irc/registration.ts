import { isSameSecret } from "../../home/secrets.ts";
import { fold } from "../../lib/text.ts";
import type { Client } from "./client.ts";
import { MAX_HISTORY } from "./history.ts";
import type { Handler, Network } from "./network.ts";
import { lusers, motd } from "./users.ts";

const CAPS = [
  "away-notify",
  "batch",
  "draft/chathistory",
  "echo-message",
  "message-tags",
  "multi-prefix",
  "sasl",
  "server-time",
  "userhost-in-names",
];
const NICK = /^[a-z[\]\\`_^{|}][\w[\]\\`^{|}-]{0,49}$/i;
const SASL = { piece: 400, most: 4000 };
const SUPPORT = [
  `AWAYLEN=300 BOT=B CASEMAPPING=ascii CHANLIMIT=#:100 CHANMODES=,,,nt CHANNELLEN=50 CHANTYPES=# CHATHISTORY=${MAX_HISTORY}`,
  "MSGREFTYPES=msgid,timestamp NETWORK=Relaygent NICKLEN=50 PREFIX=(o)@ TARGMAX=JOIN:,KICK:,NAMES:,NOTICE:10,PART:,PRIVMSG:10,WHOIS:1 TOPICLEN=390 USERLEN=10 UTF8ONLY",
];

export const cap: Handler = (network, client, [subcommand = "", argument = ""]) => {
  const reply = (kind: string, text: string): void => client.reply("CAP", kind, text);
  switch (subcommand.toUpperCase()) {
    case "LS":
      client.negotiating = !client.registered;
      return reply("LS", CAPS.join(" ").replace("sasl", Number(argument) >= 302 ? "sasl=PLAIN" : "sasl"));
    case "LIST":
      return reply("LIST", [...client.caps].join(" "));
    case "REQ": {
      client.negotiating = !client.registered;
      const changes = argument.split(" ").filter(Boolean);
      // With version 302, cap-notify is always on. The list never changes, so there is nothing to notify of.
      if (!changes.every((change) => CAPS.includes(change.replace(/^-/, "")) || change === "cap-notify")) {
        return reply("NAK", argument);
      }
      reply("ACK", argument);
      for (const change of changes) client.caps[change.startsWith("-") ? "delete" : "add"](change.replace(/^-/, ""));
      return;
    }
    case "END":
      client.negotiating = false;
      return complete(network, client);
    default:
      return client.reply("410", subcommand, "Invalid CAP command");
  }
};

export const pass: Handler = (_, client, [password]) => {
  if (client.registered) client.reply("462", "You may not reregister");
  else client.password = password;
};

export const user: Handler = (network, client, [name = "", , , realName]) => {
  if (client.registered) return client.reply("462", "You may not reregister");
  if (!realName) return client.reply("461", "USER", "Not enough parameters");
  Object.assign(client, { user: name.replace(/[^\w.-]/g, "").slice(0, 10) || "owner", realName });
  complete(network, client);
};

export const nick: Handler = (network, client, [wanted]) => {
  if (!wanted) return client.reply("431", "No nickname given");
  if (!NICK.test(wanted)) return client.reply("432", wanted, "Erroneous nickname");
  if (wanted === client.nick) return;
  // A stranger learns nothing of who is here until it has shown the password.
  if ((client.registered || isOwner(network, client)) && isTaken(network, client, wanted)) return;
  const audience = client.registered ? network.neighbours(client.channels.keys()).add(client) : [];
  for (const each of audience) each.send(client.mask, "NICK", [wanted]);
  client.nick = wanted;
  complete(network, client);
};

export const authenticate: Handler = (network, client, [piece = ""]) => {
  const finish = (numeric: string, text: string): void => {
    client.sasl = undefined;
    client.reply(numeric, text);
  };
  if (client.account) return finish("907", "You have already authenticated using SASL");
  if (piece === "*") return finish("906", "SASL authentication aborted");
  if (!client.caps.has("sasl")) return finish("904", "SASL authentication failed: request the sasl capability first");
  const isTooLong = piece.length > SASL.piece || (client.sasl?.length ?? 0) > SASL.most;
  if (isTooLong) return finish("905", "SASL message too long");
  if (client.sasl === undefined) {
    if (piece.toUpperCase() === "PLAIN") {
      client.sasl = "";
      return client.write("AUTHENTICATE +\r\n");
    }
    client.reply("908", "PLAIN", "are available SASL mechanisms");
    return finish("904", "SASL authentication failed");
  }
  client.sasl += piece === "+" ? "" : piece;
  if (piece.length === SASL.piece) return;
  const [actAs, account = "", password, ...more] = Buffer.from(client.sasl, "base64").toString().split("\0");
  const isWellFormed = !more.length && account && (!actAs || fold(actAs) === fold(account));
  if (!isWellFormed || !isSameSecret(password, network.password)) {
    return finish("904", "SASL authentication failed");
  }
  client.account = account;
  client.reply("900", `${client.nick}!${client.user || "*"}@owner`, account, "You are now logged in");
  finish("903", "SASL authentication successful");
};

/** Welcomes a client that has said all that it must. */
function complete(network: Network, client: Client): void {
  if (client.registered || client.negotiating || client.nick === "*" || !client.user) return;
  if (client.sasl !== undefined) authenticate(network, client, ["*"]);
  if (!isOwner(network, client)) {
    client.reply("464", "Password incorrect. `relaygent irc` prints it");
    return client.close("Bad password");
  }
  const wanted = client.nick;
  client.nick = "*";
  if (isTaken(network, client, wanted)) return;
  client.nick = wanted;
  client.admit();
  network.mostClients = Math.max(network.mostClients, network.people().length);
  const { name, version, since } = network;
  client.reply("001", `Welcome to Relaygent, ${client.mask}`);
  client.reply("002", `Your host is ${name}, running version relaygent-${version}`);
  client.reply("003", `This server was created ${since.toUTCString()}`);
  client.reply("004", name, `relaygent-${version}`, "Bi", "not", "o");
  for (const tokens of SUPPORT) client.reply("005", ...tokens.split(" "), "are supported by this server");
  lusers(network, client, []);
  motd(network, client, []);
}

function isOwner(network: Network, client: Client): boolean {
  return !!client.account || isSameSecret(client.password, network.password);
}

/** Says so too, if it is. */
function isTaken(network: Network, client: Client, wanted: string): boolean {
  const holder = network.find(wanted);
  if (holder && holder.client !== client) client.reply("433", wanted, "Nickname is already in use");
  return !!holder && holder.client !== client;
}
