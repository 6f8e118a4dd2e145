import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { connect } from "node:tls";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { openHousehold } from "../../support/household.ts";
import { dial, register } from "../../support/irc.ts";
import { scratch } from "../../support/setup.ts";
import { delay, until } from "../../support/wait.ts";

const MODERN = "batch server-time message-tags echo-message draft/chathistory";
const like = (...patterns: (string | RegExp)[]) =>
  patterns.map((each) => (typeof each === "string" ? each : expect.stringMatching(each)));

async function serve(agents = {}, irc = {}) {
  const home = openHousehold(agents, { irc: { port: 0, password: "open-sesame", ...irc } });
  home.rooms.turns.start();
  await home.parts.irc.sync();
  onTestFinished(() => home.parts.irc.stop());
  const access = home.parts.irc.access();
  const user = async (nick: string, caps = "", channel = "") => {
    const peer = await register(access, nick, caps);
    if (channel) await peer.send(`JOIN ${channel}`);
    return peer;
  };
  const answer = async (agent: string, text: string) => {
    home.take(agent);
    home.inbox.answerHeld(agent, text);
  };
  return Object.assign(home, { port: access.port, user, answer });
}

test("registration needs the password, by PASS or SASL, and answers in the order of the specification", async () => {
  const { port, user } = await serve();
  const ann = await user("ann");
  expect([...new Set(ann.welcome.map((line) => line.split(" ")[1]))].join(" ")).toBe(
    "001 002 003 004 005 251 252 253 254 255 265 266 375 372 376",
  );
  expect(
    await ann.said(
      "PASS x",
      "USER a 0 * :a",
      "NICK",
      "NICK 9",
      "NICK MAIN",
      "NICK ann",
      "NICK Ann",
      "PING",
      "FROB",
      "JOIN",
    ),
  ).toEqual(
    like(
      /^462 ann/,
      /^462/,
      /^431/,
      /^432 ann 9 /,
      /^433 ann MAIN /,
      ":ann!ann@owner NICK :Ann",
      /^409/,
      /^421 Ann FROB /,
      /^461 Ann JOIN /,
    ),
  );
  expect(await (await dial(port)).said("JOIN #a", "NICK ann", "USER a 0 * :", "USER a 0 * :a")).toEqual(
    like(/^451 \*/, /^461 ann USER/, /^464/, /^ERROR/),
  );

  const sasl = await dial(port);
  const plain = (text: string) => ["AUTHENTICATE PLAIN", `AUTHENTICATE ${Buffer.from(text).toString("base64")}`];
  expect(
    await sasl.said(
      "CAP LS",
      "CAP LS 302",
      "CAP FROB",
      "CAP REQ :sasl frob",
      "CAP REQ :sasl batch",
      "CAP REQ :-batch",
      "CAP LIST",
      "NICK ann",
      "USER s 0 * :S",
    ),
  ).toEqual(
    like(
      / sasl /,
      / sasl=PLAIN /,
      /^410 \* FROB/,
      "CAP * NAK :sasl frob",
      "CAP * ACK :sasl batch",
      "CAP * ACK :-batch",
      "CAP * LIST :sasl",
    ),
  );
  expect(
    await sasl.said(
      "AUTHENTICATE EXTERNAL",
      "AUTHENTICATE PLAIN",
      "AUTHENTICATE *",
      ...plain("\0me\0wrong"),
      ...plain("\0me\0open-sesame"),
      "AUTHENTICATE PLAIN",
      "CAP END",
    ),
  ).toEqual(
    like(
      /^908 ann PLAIN/,
      /^904/,
      "AUTHENTICATE +",
      /^906/,
      "AUTHENTICATE +",
      /^904/,
      "AUTHENTICATE +",
      /^900 ann \S+ me /,
      /^903/,
      /^907/,
      /^433 \* ann/,
    ),
  );
  expect((await sasl.said("NICK sam"))[0]).toMatch(/^001 sam /);
  expect(await sasl.said("QUIT :bye")).toEqual(["ERROR :Closing link: Quit: bye"]);
});

test("channels are rooms, and each connection keeps its own name for the default one", async () => {
  const home = await serve({ nova: { prompt: "Watch the stars." } });
  const [ann, bob] = [await home.user("ann"), await home.user("bob", "away-notify")];
  expect(
    await ann.said(
      "JOIN #default",
      "JOIN nohash",
      "MODE #default",
      "MODE #default b",
      "TOPIC #default",
      "TOPIC #default :Plans",
    ),
  ).toEqual(
    like(
      ":ann!ann@owner JOIN :#default",
      "353 ann = #default :@ann main nova",
      /^366 ann #default/,
      /^403/,
      "324 ann #default :+n",
      /^329/,
      /^368/,
      /^331/,
      ":ann!ann@owner TOPIC #default :Plans",
    ),
  );
  expect(
    await bob.said(
      "PRIVMSG #lobby :x",
      "PART #lobby",
      "PART #none",
      "NOTICE #none :x",
      "PRIVMSG",
      "PRIVMSG ann",
      "PRIVMSG nobody :x",
      "JOIN #Lobby",
      "KICK #lobby ann",
      "MODE #lobby +t",
      "MODE ann +i",
    ),
  ).toEqual(
    like(
      /^404/,
      /^442/,
      /^403/,
      /^411/,
      /^412/,
      /^401/,
      /JOIN :#lobby/,
      "332 bob #lobby :Plans",
      /^333 bob #lobby ann/,
      /^353/,
      /^366/,
      /^482/,
      /^482/,
      /^502/,
    ),
  );
  expect(
    await bob.said(
      "KICK #lobby nova :stale",
      "KICK #lobby nova",
      "INVITE nova #lobby",
      "INVITE nova #lobby",
      "NOTICE #lobby :Hello",
      "LIST",
      "WHO #lobby",
    ),
  ).toEqual(
    like(
      ":bob!bob@owner KICK #lobby nova :stale",
      /^441/,
      "341 bob nova :#lobby",
      ":nova!agent@relaygent.local JOIN :#lobby",
      /^443/,
      /^321/,
      "322 bob #lobby 4 :Plans",
      /^323/,
      /^352 bob #lobby ann owner \S+ ann H@ :0 ann/,
      /bob H /,
      /main HB /,
      /nova HB /,
      /^315/,
    ),
  );
  expect(await ann.said("AWAY :lunch", "MODE #default +o bob", "WHOIS nova", "WHO n?v*")).toEqual(
    like(
      /bob.* JOIN :#default/,
      /KICK #default nova/,
      /nova.* JOIN/,
      ":bob!bob@owner NOTICE #default :Hello",
      /^306/,
      ":ann!ann@owner MODE #default +o :bob",
      "311 ann nova agent relaygent.local * :claude-code, context not measured",
      "319 ann nova :#default",
      /^312 .*\[nova, claude-code, agent, circle default\] Watch the stars/,
      /^335/,
      /^318/,
      /^352 .* nova /,
      /^315/,
    ),
  );
  await ann.send("QUIT");
  expect(await bob.said("PRIVMSG bob :self", "JOIN 0")).toEqual(
    like(
      /ann.* AWAY :lunch/,
      /MODE #lobby \+o/,
      /ann.* QUIT/,
      ":bob!bob@owner PRIVMSG bob :self",
      ":bob!bob@owner PART :#lobby",
    ),
  );
});

test("tags, echoes and replay go only to clients that asked for them", async () => {
  const home = await serve();
  const [ann, old] = [await home.user("ann", MODERN, "#a"), await home.user("old", "", "#a")];
  await ann.send("KICK #a main");
  expect(await ann.send("@+draft/reply=1;secret=x PRIVMSG #a :Hi", "@+typing=active TAGMSG #a")).toEqual(
    like(
      /^@time=\S+Z;msgid=1;\+draft\/reply=1 :ann!ann@owner PRIVMSG #a :Hi$/,
      /^@time=\S+;msgid=[\w-]+;\+typing=active :ann\S+ TAGMSG :#a$/,
    ),
  );
  expect((await old.send()).slice(1)).toEqual([":ann!ann@owner PRIVMSG #a :Hi"]);
  expect(await old.send(...Array.from({ length: 60 }, (_, count) => `PRIVMSG #a :Line ${count}`))).toEqual([]);
  const replayed = async (nick: string, caps: string) =>
    (await (await home.user(nick, caps)).send("JOIN #a")).filter((line) => /PRIVMSG|BATCH/.test(line));
  const [blind, timed, batched] = [
    await replayed("c", "batch"),
    await replayed("d", "server-time"),
    await replayed("e", "server-time batch"),
  ];
  expect([blind, timed.length, timed[0], batched.length, batched[0], batched[1]]).toEqual([
    [],
    50,
    ...like(/^@time=\S+ :old\S+ PRIVMSG #a :Line 10$/),
    52,
    ...like(/BATCH \+\w+ chathistory :#a/, /^@batch=\w+;time=/),
  ]);
});

test("CHATHISTORY selects by message and by time, in rooms and in private", async () => {
  const home = await serve();
  const ann = await home.user("ann", MODERN, "#a");
  await ann.send("KICK #a main");
  const ids: string[] = [];
  const times: string[] = [];
  for (let count = 0; count < 10; count++) {
    const [, time, id] = /time=(\S+);msgid=(\d+)/.exec((await ann.send(`PRIVMSG #a :${count}`))[0]);
    ids.push(`msgid=${id}`);
    times.push(`timestamp=${time}`);
    await delay(2);
  }
  const texts = async (query: string) =>
    (await ann.send(`CHATHISTORY ${query}`))
      .map((line) => (line.includes("BATCH") ? "|" : line.split(":").at(-1)))
      .join("");
  for (const at of [ids, times]) {
    const expected = {
      "LATEST #a * 3": "789",
      [`latest #A ${at[6]} 9`]: "789",
      [`BEFORE #a ${at[6]} 2`]: "45",
      [`AFTER #a ${at[3]} 3`]: "456",
      [`AROUND #a ${at[7]} 1`]: "7",
      [`AROUND #a ${at[7]} 3`]: "678",
      [`AROUND #a ${at[9]} 3`]: "789",
      [`BETWEEN #a ${at[0]} ${at[9]} 3`]: "123",
      [`BETWEEN #a ${at[9]} ${at[0]} 3`]: "678",
      "BEFORE #a msgid=unknown 3": "",
    };
    for (const [query, wanted] of Object.entries(expected)) expect(await texts(query), query).toBe(`|${wanted}|`);
  }
  await ann.send("PRIVMSG main :Psst");
  await home.answer("main", "Yes?");
  await ann.sees(/:main!agent\S+ PRIVMSG ann :Yes\?/);
  await ann.send();
  expect(await texts("LATEST MAIN * 5")).toBe("|PsstYes?|");
  expect(await ann.send(`CHATHISTORY TARGETS ${times[0]} timestamp=2099-01-01T00:00:00.000Z 9`)).toEqual(
    like(/chathistory-targets/, /TARGETS #a /, /TARGETS main /, /BATCH :?-/),
  );
  expect(
    await ann.send(
      "CHATHISTORY LATEST #b * 5",
      "CHATHISTORY BEFORE #a yesterday 5",
      "CHATHISTORY FROB",
      "CHATHISTORY LATEST #a",
    ),
  ).toEqual(
    like(
      /FAIL CHATHISTORY INVALID_TARGET LATEST #b /,
      /INVALID_PARAMS BEFORE yesterday/,
      /INVALID_PARAMS FROB/,
      /INVALID_PARAMS LATEST/,
    ),
  );
});

test("an agent's answer arrives whole and as text, also if it comes while nobody is connected", async () => {
  const home = await serve();
  await (await home.user("ann")).send("PRIVMSG main :Tell me", "PRIVMSG main :\x01VERSION\x01", "QUIT");
  expect(home.inbox.list("main", 9)).toMatchObject([{ sender: "owner", body: "Tell me" }]);
  const long = "é漢😀 ".repeat(2000).trim();
  await home.answer("main", `One\r\nQUIT :two\r\x01DCC SEND x\x01\n${long}`);
  const lines = (await home.user("bob")).welcome.filter((line) => line.startsWith(":main"));
  const texts = lines.map((line) => line.replace(":main!agent@relaygent.local PRIVMSG bob :", ""));
  expect([texts.slice(0, 3), texts.slice(3).join(""), lines.filter((line) => Buffer.byteLength(line) > 510)]).toEqual([
    ["One", "QUIT :two", "DCC SEND x"],
    long,
    [],
  ]);
  expect((await home.user("cy")).welcome.at(-1)).toMatch(/ 376 /);
});

test("our verbs work on the wire, and alerts come as notices", async () => {
  const home = await serve({ nova: {} });
  const ann = await home.user("ann");
  expect(await ann.said("SAVE", "PIN", "HELP mute", "HELP frob")).toEqual(
    like(/^461 ann SAVE/, /^461 ann PIN/, /^704/, /^705 ann MUTE :MUTE \[#room\] agent: Give/, /^706/, /^524/),
  );
  const { id } = home.questions.ask({ agent: "main", kind: "question", text: "Which one?" });
  await ann.sees(/NOTICE ann :main asks: Which one/);
  ann.write(
    "JOIN #a",
    "PIN Keep it small",
    "MUTE nova",
    "MUTE #a nobody",
    "STATUS",
    `ANSWER ${id} The red one`,
    "CONTINUE",
    "SAVE",
  );
  for (const text of [
    /Pinned as 1/,
    /NOTICE #a :nova is muted/,
    /MUTE failed: nobody is not in #a/,
    /nova: stopped/,
    /is answered/,
    /No turn was waiting/,
    /Saved to .*rooms\/a\.md/,
  ]) {
    await ann.sees(text);
  }
  expect([(await home.verb("pins"))[0].text, home.bodies("main")]).toEqual([
    "Keep it small",
    ["You asked: Which one?\nAnswer: The red one"],
  ]);
});

test("bad input gets a numeric or a disconnect, and the others go on", async () => {
  const home = await serve();
  const [ann, deaf] = [await home.user("ann", "", "#a"), await home.user("deaf", "", "#a")];
  await ann.send("KICK #a main");
  const bad = [
    `PRIVMSG #a :${"x".repeat(500)}`,
    `@a=${"x".repeat(4100)} PING x`,
    "x".repeat(200_000),
    Buffer.from("PRIVMSG #a :\xff", "latin1"),
    "PRIVMSG #a :a\rb",
    "",
    "constructor",
  ];
  expect(await ann.said(...bad)).toEqual(like(/^417/, /^417/, /^417/, /^FAIL PRIVMSG INVALID_UTF8/, /^400/, /^421/));
  expect((await (await dial(home.port)).said(...Array(300).fill("CAP LIST"))).at(-1)).toBe(
    "ERROR :Closing link: Excess flood",
  );
  expect((await (await home.user("fast")).said("PONG x\r\n".repeat(100_000))).at(-1)).toBe(
    "ERROR :Closing link: Excess flood",
  );

  deaf.socket.pause();
  const lines = Array(100).fill("CHATHISTORY LATEST #a * 100");
  await ann.send(...Array(100).fill(`PRIVMSG #a :${"x".repeat(400)}`));
  deaf.write(...lines, ...lines, ...lines, ...lines);
  await ann.sees(/deaf.* QUIT :SendQ exceeded/);

  vi.useFakeTimers({ toFake: ["setTimeout"] });
  const silent = await dial(home.port);
  await silent.send();
  vi.advanceTimersByTime(30_000).useRealTimers();
  await silent.sees(/Registration timed out/);
});

test("no sequence of commands faults the server or gets a malformed line", async () => {
  const home = await serve({ nova: {} });
  const faults = vi.spyOn(home, "report");
  const commands =
    "JOIN PART NAMES LIST TOPIC KICK INVITE MODE WHO WHOIS AWAY USERHOST ISON NICK CAP AUTHENTICATE PRIVMSG NOTICE TAGMSG CHATHISTORY HELP MUTE CONTINUE DENY".split(
      " ",
    );
  const known = fc.constantFrom(
    "#a",
    "#default",
    "#a,#b",
    "nova",
    "ann",
    "*",
    "0",
    "+o",
    "-nt",
    "LATEST",
    "BETWEEN",
    "TARGETS",
    "msgid=1",
    "5",
    "REQ",
    "batch",
    ":",
    "x".repeat(200),
  );
  const line = fc.tuple(
    fc.constantFrom(...commands),
    fc.array(fc.oneof(known, known, fc.string({ unit: "grapheme", maxLength: 6 })), { maxLength: 5 }),
  );
  const ann = await home.user("ann", "message-tags");
  onTestFinished(() => void vi.useRealTimers());
  await fc.assert(
    fc.asyncProperty(fc.array(line), async (lines) => {
      // At full speed a long run would be dropped as a flood.
      vi.setSystemTime(Date.now() + 10);
      const replies = await ann.send(...lines.map(([command, params]) => [command, ...params].join(" ")));
      expect(
        replies.filter(
          (reply) =>
            !/^(@\S+ )?(:\S+ )?([A-Z]+|\d{3}) /.test(reply) || Buffer.byteLength(reply.replace(/^@\S+ /, "")) > 510,
        ),
      ).toEqual([]);
      expect([faults.mock.calls, ann.socket.closed]).toEqual([[], false]);
    }),
  );
});

test("it speaks TLS when it has a certificate, stays on loopback without, and moves from a busy port", async () => {
  const folder = scratch();
  const [cert, key] = [join(folder, "cert"), join(folder, "key")];
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost".split(" ");
  execFileSync("openssl", [...request, "-keyout", key, "-out", cert], { stdio: "pipe" });
  const home = await serve({}, { tls_cert: cert, tls_key: key, password: "" });
  const { password } = home.parts.irc.access();
  const secure = await dial(
    0,
    connect({ port: home.port, host: "127.0.0.1", servername: "localhost", ca: readFileSync(cert) }),
  );
  expect([password.length, (await secure.said(`PASS ${password}`, "NICK a", "USER a 0 * :a"))[0]]).toEqual([
    32,
    ...like(/^001/),
  ]);

  const change = (irc: object) => {
    home.config = { ...home.config, irc: { ...home.config.irc, ...irc } };
    return home.parts.irc.sync();
  };
  await expect(change({ tls_cert: "", bind: "0.0.0.0" })).rejects.toThrow(/in the clear.*irc.trusted_network/);
  await until(() => secure.socket.closed);
  const squatter = createServer().listen(home.port, "127.0.0.1");
  onTestFinished(() => void squatter.close());
  await once(squatter, "listening");
  await expect(change({ bind: "127.0.0.1", port: home.port })).rejects.toThrow(/is in use/);
  await change({ port: undefined });
  expect(home.parts.irc.access()).toEqual({
    host: "127.0.0.1",
    port: expect.toSatisfy((port) => port !== home.port),
    tls: false,
    password,
  });
});
