import { AckPolicy, type JetStreamClient, jetstream, jetstreamManager, RetentionPolicy } from "@nats-io/jetstream";
import { type KV, Kvm } from "@nats-io/kv";
import { connect, type Msg, type NatsConnection, nanos } from "@nats-io/transport-node";
import type { Config } from "../config/schema.ts";
import { type ErrorKind, messageOf, RelayError } from "../lib/errors.ts";
import { absolute } from "../lib/files.ts";
import { isLoopback } from "../lib/network.ts";
import { BUCKET, callSubject, mailSubject, replyPrefix, streamOf } from "./subjects.ts";

const REQUEST_MS = 2000;
const CALL_MS = 120_000;
/** A batch that was not acknowledged comes again after this long, and nothing passes it meanwhile. */
const ACK_WAIT_MS = 3000;

export interface Receiver {
  /** Returns when the batch is stored. */
  mail(from: string, batch: unknown): void;
  call(from: string, name: string, input: unknown): Promise<unknown>;
  card(node: string, card: unknown, at: number): void;
}

/** One connection to nats-server. It is not repaired: when anything fails it ends, and its owner opens another. */
export class Link {
  readonly server: string;
  readonly #connection: NatsConnection;
  readonly #stream: JetStreamClient;
  readonly #node: string;
  readonly #cards: KV;

  private constructor(connection: NatsConnection, cards: KV, node: string) {
    this.#connection = connection;
    this.#stream = jetstream(connection, { timeout: REQUEST_MS });
    this.#cards = cards;
    this.#node = node;
    this.server = connection.getServer();
  }

  static async open(settings: Config["mesh"]): Promise<Link> {
    const { node } = settings;
    const connection = await dial(settings);
    const replicas = connection.info?.cluster ? 3 : 1;
    try {
      const manager = await jetstreamManager(connection, { timeout: REQUEST_MS, checkAPI: false });
      const name = streamOf(node);
      const stream = { name, subjects: [mailSubject(node, "*")], retention: RetentionPolicy.Workqueue };
      await manager.streams.info(name).catch(() => manager.streams.add({ ...stream, num_replicas: replicas }));
      const consumer = {
        durable_name: "daemon",
        ack_policy: AckPolicy.Explicit,
        max_ack_pending: 1,
        ack_wait: nanos(ACK_WAIT_MS),
      };
      await manager.consumers.info(name, "daemon").catch(() => manager.consumers.add(name, consumer));
      const buckets = new Kvm(jetstream(connection, { timeout: REQUEST_MS }));
      return new Link(connection, await buckets.create(BUCKET, { history: 1, replicas }), node);
    } catch (error) {
      await connection.close();
      throw new RelayError(
        `JetStream at ${connection.getServer()} is not ready (${messageOf(error)}).`,
        replicas > 1
          ? "A node's first connection needs three servers running, to put a copy of its stream on each. After that, most of the cluster is enough. It keeps trying."
          : "It must be enabled there.",
      );
    }
  }

  /** Passes on all that arrives. Settles when the connection has ended. */
  async serve(receiver: Receiver): Promise<void> {
    this.#connection.subscribe(callSubject(this.#node, "*"), {
      callback: (error, message) => (error ? undefined : this.#answer(message, receiver)),
    });
    try {
      await Promise.race([this.#consume(receiver), this.#watch(receiver), this.#connection.closed()]);
    } finally {
      await this.close();
    }
  }

  /** Resolves when the recipient's stream has the batch. */
  async send(to: string, batch: string): Promise<void> {
    await this.#stream.publish(mailSubject(to, this.#node), batch, { timeout: REQUEST_MS });
  }

  async call(to: string, name: string, input: unknown): Promise<unknown> {
    const reply = await this.#connection
      .request(callSubject(to, this.#node), JSON.stringify({ name, input }), { timeout: CALL_MS })
      .catch((error: unknown) => {
        throw new RelayError(
          `The node ${to} does not answer (${messageOf(error)}).`,
          "`relaygent status --all` shows the nodes.",
          "down",
        );
      });
    const { result, error, kind } = reply.json<{ result?: unknown; error?: string; kind?: ErrorKind }>();
    if (error) throw new RelayError(`${to}: ${error}`, "", kind);
    return result;
  }

  async publishCard(card: string): Promise<void> {
    await this.#cards.put(this.#node, card);
  }

  get maxBytes(): number {
    return (this.#connection.info?.max_payload ?? 0) - 1000;
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  async #consume(receiver: Receiver): Promise<void> {
    const consumer = await this.#stream.consumers.get(streamOf(this.#node), "daemon");
    const options = { expires: 4000, idle_heartbeat: 1000, abort_on_missing_resource: true };
    for await (const message of await consumer.consume(options)) {
      if (!isRepublished(message)) receiver.mail(senderOf(message.subject), parsed(message.string()));
      message.ack();
    }
  }

  async #watch(receiver: Receiver): Promise<void> {
    for await (const entry of await this.#cards.watch()) {
      const card = entry.operation === "PUT" ? parsed(entry.string()) : undefined;
      receiver.card(entry.key, card, entry.isUpdate ? Date.now() : entry.created.getTime());
    }
  }

  #answer(message: Msg, receiver: Receiver): void {
    const { name, input } = (parsed(message.string()) ?? {}) as { name?: unknown; input?: unknown };
    if (isRepublished(message) || typeof name !== "string") return;
    receiver
      .call(senderOf(message.subject), name, input)
      .then((result) => message.respond(JSON.stringify({ result })))
      .catch((error: unknown) =>
        message.respond(JSON.stringify({ error: messageOf(error), kind: (error as RelayError).kind })),
      )
      .catch(() => undefined);
  }
}

/** Tries the servers in a random order. Each is dialled alone, since the client checks an IP address's certificate against "localhost". */
async function dial({ url, node, password, ca, trusted_network }: Config["mesh"]): Promise<NatsConnection> {
  const first = Math.floor(Math.random() * url.length);
  let failure: RelayError | undefined;
  for (const each of [...url.slice(first), ...url.slice(0, first)]) {
    const { protocol, hostname, host } = new URL(each);
    const needsTls = !!ca || protocol === "tls:" || (!isLoopback(hostname) && !trusted_network);
    const tls = { caFile: ca ? absolute(".", ca) : undefined, host: hostname.replace(/^\[|\]$/g, "") };
    try {
      return await connect({
        servers: host,
        user: node,
        pass: password,
        tls: needsTls ? tls : undefined,
        inboxPrefix: replyPrefix(node),
        reconnect: false,
        timeout: REQUEST_MS,
        pingInterval: 5000,
      });
    } catch (error) {
      failure = explained(error, each);
    }
  }
  throw failure as RelayError;
}

function senderOf(subject: string): string {
  return subject.slice(subject.lastIndexOf(".") + 1);
}

/** A stream can repeat a message under any subject, which the server's permissions do not check. */
function isRepublished({ headers }: Pick<Msg, "headers">): boolean {
  return !!headers?.has("Nats-Stream");
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function explained(error: unknown, url: string): RelayError {
  const text = messageOf(error);
  if (/authorization/i.test(text)) {
    return new RelayError(`${url} refuses this node's name or password.`, "Check mesh.node and mesh.password.");
  }
  if (/does not support.*tls|'tls'/i.test(text)) {
    return new RelayError(
      `${url} offers no TLS, so the password was not sent.`,
      "Give the server a certificate, or set mesh.trusted_network.",
    );
  }
  if (/certificate|altnames|ENOENT|doesn't exist/i.test(text)) {
    return new RelayError(`The certificate of ${url} is not trusted (${text}).`, "Check mesh.ca.");
  }
  return new RelayError(`${url} cannot be reached (${text}).`, "Check that nats-server runs there.");
}
