import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { TLSSocket } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { proxyFor } from "../../harness/lib/proxy.ts";
import { posted, startMocks } from "../support/chat/index.ts";
import { scratch, setUp } from "../support/setup.ts";
import { until } from "../support/wait.ts";

/** Only the proxy knows this name. */
const HOST = "chat.invalid";

/** A proxy that wants a password and reads TLS, as a company's does. It leads to the mocks and nowhere else. */
async function companyProxy(ports: string[]) {
  const folder = scratch();
  const [cert, key] = [join(folder, "cert"), join(folder, "key")];
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=proxy -addext subjectAltName=DNS:${HOST}`;
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "pipe" });
  const server = createServer().on("connect", ({ url, headers }, client) => {
    const port = ports.find((each) => url === `${HOST}:${each}`);
    client.on("error", () => undefined);
    if (!port || headers["proxy-authorization"] !== `Basic ${btoa("me:p@ss")}`) {
      return client.end("HTTP/1.1 403 No\r\n\r\n");
    }
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    const near = new TLSSocket(client, { isServer: true, cert: readFileSync(cert), key: readFileSync(key) });
    const far = connect(Number(port), "127.0.0.1");
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on("error", () => to.destroy()).pipe(to);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { HTTPS_PROXY: `http://me:p%40ss@127.0.0.1:${(server.address() as any).port}`, NODE_EXTRA_CA_CERTS: cert };
}

test("each chat's requests and socket go through the proxy", async () => {
  const mocks = await startMocks();
  onTestFinished(() => mocks.forEach((mock) => mock.close()));
  const env = await companyProxy(mocks.map(({ url }) => new URL(url).port));
  for (const mock of mocks) mock.url = mock.url.replace("http://127.0.0.1", `https://${HOST}`);
  const rig = await setUp({ env, config: Object.fromEntries(mocks.map((mock) => [mock.platform, mock.settings()])) });
  await rig.cli("connect", "telegram");
  await rig.asleep();
  for (const mock of mocks) {
    await rig.explained(until(() => mock.connected, mock.platform));
    mock.say("/sessions");
    await posted(mock, "main");
  }
});

test("NO_PROXY and this machine are reached directly", () => {
  const env = { HTTPS_PROXY: "proxy.invalid:3128", no_proxy: "a.invalid, .b.invalid", NO_PROXY: "C.invalid:8443" };
  const direct = [
    "https://a.invalid",
    "wss://x.a.invalid",
    "https://b.invalid",
    "https://c.invalid:8443",
    "https://[::1]",
    "http://d.invalid",
  ];
  const proxied = ["https://xa.invalid", "wss://c.invalid"];
  expect([...direct, ...proxied].filter((url) => proxyFor(new URL(url), env) === "http://proxy.invalid:3128")).toEqual(
    proxied,
  );
  expect(proxyFor(new URL(proxied[0]), { ...env, NO_PROXY: "*" })).toBeUndefined();
  expect(() => proxyFor(new URL(proxied[0]), { https_proxy: "socks5://proxy.invalid" })).toThrow(/https_proxy is not/);
});
