import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { createEmulator } from "emulate";
import { execa } from "execa";
import PostalMime from "postal-mime";
import { afterAll, expect, test } from "vitest";
import { ADDRESS, freePort, mailFrom } from "../support/hands/mail-servers.ts";
import { sharedRig } from "../support/hands/shared-rig.ts";
import { until } from "../support/wait.ts";

const port = await freePort();
const seed = { google: { users: [{ email: ADDRESS }] }, tokens: { tester: { login: ADDRESS } } };
const google = await createEmulator({ service: "google", port, seed });

/** In front of the emulator, whose tokens never expire: it counts requests, and refuses or loses some. */
const front = { paths: [] as string[], expired: new Set<string>(), token: "", loseSends: false };
const proxy = createServer((incoming, response) => {
  const { url: path, method, headers } = incoming;
  front.paths.push(path);
  front.token = headers.authorization ?? front.token;
  if (front.expired.has(headers.authorization)) return void response.writeHead(401).end("{}");
  const onward = request({ host: "127.0.0.1", port, path, method, headers }, (reply) => {
    if (front.loseSends && path.includes("/send")) response.destroy();
    else reply.pipe(response.writeHead(reply.statusCode, reply.headers));
  });
  incoming.pipe(onward);
});
await once(proxy.listen(0, "127.0.0.1"), "listening");
const api_url = `http://127.0.0.1:${(proxy.address() as any).port}`;
afterAll(() => (proxy.close().closeAllConnections(), google.close()));

async function gmail(path: string, body?: object): Promise<any> {
  const headers = { authorization: "Bearer tester", "content-type": "application/json" };
  const posted = body && { method: "POST", body: JSON.stringify(body) };
  return (await fetch(`http://127.0.0.1:${port}/gmail/v1/users/me/${path}`, { headers, ...posted })).json();
}
const deliver = (mail: string) => gmail("messages/import", { raw: Buffer.from(mail).toString("base64url") });
const sent = async () => (await gmail("messages?labelIds=SENT")).messages;
const rig = sharedRig(() => deliver(mailFrom("ada@example.org", "From before")), {
  config: { mail: { gmail: { api_url, poll: "150ms" } } },
});

test("enable signs in through the loopback flow", async () => {
  const file = rig.write(join(rig.root, "keys.json"), '{"web":{}}');
  expect((await rig.run(["enable", "mail", "--gmail", file])).stderr).toContain("type Desktop app");
  rig.write(file, `\ufeff${JSON.stringify({ installed: { client_id: "id", client_secret: "hush-hush" } })}\r\n`);
  const args = [rig.bin, "enable", "mail", "--gmail", file, "--allow", "ada@example.org"];
  const enabling = execa(process.execPath, args, { cwd: rig.project, env: rig.env, extendEnv: false, timeout: 30_000 });
  const [notice] = await once(enabling.stderr, "data");
  const asked = new URL(/http\S+/.exec(String(notice))[0]).searchParams;
  expect(asked.get("code_challenge_method")).toBe("S256");
  expect((await fetch(`${asked.get("redirect_uri")}/?code=forged&state=wrong`)).status).toBe(404);
  const body = new URLSearchParams([...asked, ["email", ADDRESS]]);
  expect(await (await fetch(`${api_url}/o/oauth2/v2/auth/callback`, { method: "POST", body })).text()).toContain(
    "close this tab",
  );
  expect((await enabling).stdout).toContain(`The mailbox ${ADDRESS} works`);
  await until(async () => (await rig.api("status")).parts.some(({ text }) => text.startsWith("watching")));
});

test("new mail wakes the agent once, and a reply joins its thread", async () => {
  await deliver(mailFrom("eve@example.net", "Stranger"));
  const { id, threadId } = await deliver(mailFrom("Ada <ada@example.org>", "=?UTF-8?B?R3LDtsOfZQ==?=", "Which size?"));
  await rig.heard("Which size?");
  await rig.killDaemon();
  await deliver(mailFrom("ada@example.org", "Second", "And the colour?"));
  await rig.heard("And the colour?");
  expect((await rig.api("inbox")).filter(({ sender }) => sender === "mail")).toHaveLength(2);

  rig.write(join(rig.project, "sizes.txt"), "S M L");
  front.expired.add(front.token);
  await rig.say("send_email", { reply_to_id: id, body: "Large.", attachments: ["sizes.txt"] });
  const [reply] = await sent();
  expect(reply.threadId).toBe(threadId);
  const { raw } = await gmail(`messages/${reply.id}?format=raw`);
  const parsed = await PostalMime.parse(Buffer.from(raw, "base64url"), { attachmentEncoding: "utf8" });
  expect(parsed).toMatchObject({ subject: "Re: Größe", attachments: [{ content: "S M L" }] });
  expect(await rig.say("read_email", { id: reply.id })).toMatch(/Labels: SENT\nAttachment: .*sizes.txt.*Large\./s);
});

test("it searches by the page, labels and drafts", async () => {
  front.paths.length = 0;
  const first = await rig.say("search_emails", { query: "in:inbox from:ada", limit: 2 });
  expect(first).toMatch(/Second.*Größe.*2 of 3/s);
  expect(front.paths.filter((path) => path.includes("format="))).toHaveLength(2);
  const last = await rig.say("search_emails", { query: "in:inbox from:ada", page: /page "(.*)"/.exec(first)[1] });
  const [, id] = /^(\S+) \|.*From before/m.exec(last);
  await rig.say("modify_email", { id, add: ["Done", "starred"], remove: ["inbox", "UNREAD"] });
  expect(await rig.say("search_emails", { query: "label:Done" })).toMatch(
    /From before \| (Done STARRED|STARRED Done)\n/,
  );
  expect(await rig.say("list_email_labels")).toContain("Done");
  await rig.say("draft_email", { reply_to_id: id, body: "Later." });
  expect((await gmail("drafts")).drafts).toHaveLength(1);
  for (const id of ["nothing", "../labels"]) {
    await expect(rig.say("read_email", { id })).rejects.toThrow("There is no mail");
  }
});

test("a send whose answer is lost is not repeated, and a revoked sign-in is an alert", async () => {
  front.loseSends = true;
  const send = () => rig.say("send_email", { to: ["ada@example.org"], subject: "Once", body: "Only once." });
  await expect(send()).rejects.toThrow("It may have gone out");
  expect(await send()).toContain("so this one did not");
  expect(await sent()).toHaveLength(2);
  await rig.cli("config", "set", "mail.gmail.refresh_token", "revoked");
  await rig.alert(/no longer accepts the sign-in.*enable mail --gmail/);
});
