import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { join, resolve } from "node:path";
import { NAME } from "../fleet/names.ts";
import { misuse, RelayError } from "../lib/errors.ts";
import { writeAtomic } from "../lib/files.ts";
import { isLoopback } from "../lib/network.ts";
import { paragraphs, shellQuote } from "../lib/text.ts";
import { permissionsOf } from "../nodes/subjects.ts";
import { saveSettings, writableHome } from "./config.ts";
import { type Kit, textOf } from "./kit.ts";
import { indent, note } from "./output.ts";

const DEFAULT_PORT = 4222;
/** The servers of a cluster talk to each other this far above their ports. */
const ROUTE_OFFSET = 2000;

export interface InitOptions {
  server?: string[];
  cert?: string;
  key?: string;
  ca?: string;
  trustedNetwork?: boolean;
}

export async function init(kit: Kit, given: string[], options: InitOptions): Promise<void> {
  const nodes = [...new Set(given.length ? given.map((name) => name.toLowerCase()) : [ownName(), "second"])];
  const wrong = nodes.find((name) => !NAME.test(name));
  if (wrong) {
    throw misuse(
      `"${wrong}" cannot be a node's name.`,
      "Use up to 24 letters, digits and hyphens, starting with a letter.",
    );
  }
  const servers = (options.server ?? ["127.0.0.1"]).map(addressOf);
  if (servers.length === 2) {
    throw misuse("A cluster needs a majority, so two servers are no safer than one.", "Name one, or three or more.");
  }
  const isExposed = servers.some(({ host }) => !isLoopback(host));
  if (isExposed && !options.cert && !options.trustedNetwork) {
    throw misuse(
      "Beyond loopback, passwords and messages would cross the network in the clear.",
      "Give --cert and --key, or --trusted-network.",
    );
  }
  const home = writableHome(kit, () => undefined);
  const files = servers.map((_, index) => join(home.mesh, `server-${index + 1}.conf`));
  if (existsSync(files[0] ?? "")) {
    throw new RelayError(
      `${files[0]} exists, and nodes may rely on its passwords.`,
      `To begin again, remove ${home.mesh}.`,
    );
  }

  const secret = (): string => `p${randomBytes(20).toString("hex")}`;
  const users = nodes.map((user) => ({ user, password: secret(), permissions: permissionsOf(user) }));
  const route = { user: "route", password: secret() };
  const tls = options.cert && {
    cert_file: resolve(options.cert),
    key_file: resolve(options.key ?? options.cert),
    ca_file: options.ca && resolve(options.ca),
  };
  for (const [index, { host, port }] of servers.entries()) {
    const listen = (at: number): string => `${isLoopback(host) ? host : "0.0.0.0"}:${at}`;
    const routes = servers.map(
      (each) => `nats-route://${route.user}:${route.password}@${each.host}:${each.port + ROUTE_OFFSET}`,
    );
    const cluster =
      servers.length > 1
        ? { name: "relaygent", listen: listen(port + ROUTE_OFFSET), authorization: route, routes, tls }
        : undefined;
    const jetstream = { store_dir: `data-${index + 1}` };
    const settings = {
      server_name: `relaygent-${index + 1}`,
      listen: listen(port),
      max_payload: 8 << 20,
      jetstream,
      tls,
      cluster,
      authorization: { users },
    };
    writeAtomic(files[index] as string, `${JSON.stringify(settings, null, 2)}\n`, { flush: true });
  }
  const hosts = servers.map(({ host, port }) => `${host}:${port}`).join(",");
  const flags = `${options.ca ? " --ca CA-FILE" : ""}${isExposed && !tls ? " --trusted-network" : ""}`;
  const tickets = Object.fromEntries(
    users.map(({ user, password }) => [user, `${tls ? "tls" : "nats"}://${user}:${password}@${hosts}`]),
  );
  await kit.print({ files, tickets }, () =>
    paragraphs(
      servers.length > 1
        ? "Copy each file to its machine, and start nats-server there, in a folder that is to keep its data:"
        : "Start nats-server, which your package manager has:",
      indent(files.map((file) => `cd ${shellQuote(home.mesh)} && nats-server -c ${file.split("/").at(-1)}`).join("\n")),
      "Then join each node, in its project. Each line holds that node's password:",
      indent(
        Object.values(tickets)
          .map((ticket) => `relaygent mesh join${flags} ${ticket}`)
          .join("\n"),
      ),
      `A node obeys no other until it says so. To steer all from ${nodes[0]}, add \`--owner ${nodes[0]} --allow-spawn ${nodes[0]}\` on the others.`,
    ),
  );
}

export async function joinMesh(
  kit: Kit,
  given: string,
  options: { ca?: string; trustedNetwork?: boolean; owner?: string[]; allowSpawn?: string[] },
): Promise<void> {
  const [, scheme, node, password, hosts = ""] =
    /^(nats|tls):\/\/([^:@]+):(.+)@([^@]+)$/.exec((await textOf([given])).trim()) ?? [];
  if (!node || !password) {
    throw misuse("That is not what `relaygent mesh init` printed.", "It looks like nats://NODE:PASSWORD@HOST:4222");
  }
  const url = hosts
    .split(",")
    .map((host) => `${scheme}://${host}`)
    .join(",");
  // The address comes last, since a running daemon connects as soon as it has one.
  const settings = {
    node,
    password,
    ca: options.ca && resolve(options.ca),
    trusted_network: options.trustedNetwork ? "true" : undefined,
    owners: options.owner?.join(),
    allow_spawn: options.allowSpawn?.join(),
    url,
  };
  const home = saveSettings(kit, "mesh", settings);
  await kit.print(
    { node, url, file: home.config },
    () => `This project is the node ${node}. Its agents are NAME@${node} to the others.`,
  );
  note("`relaygent status --all` shows the mesh once the relay runs.");
}

function addressOf(text: string): { host: string; port: number } {
  const { hostname: host, port } = URL.canParse(`nats://${text}`)
    ? new URL(`nats://${text}`)
    : { hostname: "", port: "" };
  if (host && Number(port) < 65_536 - ROUTE_OFFSET) return { host, port: Number(port) || DEFAULT_PORT };
  throw misuse(`"${text}" is not a server's address.`, "Write it like box.example.org or 10.0.0.5:4222.");
}

function ownName(): string {
  const name = hostname().toLowerCase().split(".")[0] ?? "";
  return NAME.test(name) ? name : "first";
}
