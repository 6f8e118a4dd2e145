import { ImapFlow } from "imapflow";
import { codeOf, forbidden, messageOf, RelayError } from "../../lib/errors.ts";
import { isLoopback } from "../../lib/network.ts";
import { oneLine } from "../../lib/text.ts";
import { type MailSettings, NotSent, type Outgoing } from "./mailbox.ts";

const TIMEOUTS = { connectionTimeout: 15_000, greetingTimeout: 15_000 };
/** IDLE is renewed this often, which is how a connection that died in silence is found. */
const IDLE_MS = 4 * 60_000;
const SMTP_SILENCE_MS = 120_000;

/** Microsoft's IMAP takes OAuth alone, so no password, and no app password, can work. */
export function requireSupported(imap: string): void {
  if (!/(^|\.)(office365\.(com|us)|(outlook|office|hotmail)\.com|outlook\.cn)$/i.test(serverAt(imap, 993).host)) return;
  throw forbidden(
    "Microsoft 365 and Outlook.com take no password for IMAP, not even an app password, and are not supported.",
    "Forward the mail to a mailbox elsewhere, and give the agent that one.",
  );
}

export async function connectImap(settings: MailSettings, { watching = false } = {}): Promise<ImapFlow> {
  requireSupported(settings.imap);
  const { host, port, secure, needsTls } = serverAt(settings.imap, 993);
  const client = new ImapFlow({
    host,
    port,
    secure,
    doSTARTTLS: secure ? undefined : needsTls,
    auth: loginOf(settings),
    logger: false,
    ...TIMEOUTS,
    ...(watching ? { autoIdleDelay: 1, maxIdleTime: IDLE_MS } : { disableAutoIdle: true, socketTimeout: 90_000 }),
  });
  // A failure reaches the command that it hits, and `close` follows.
  client.on("error", () => undefined);
  await client.connect().catch((error: unknown) => {
    client.close();
    throw failure("imap", settings, error);
  });
  return client;
}

/** Sends over SMTP; or with no mail, only signs in. Returns the recipients that were refused. */
export async function submit(settings: MailSettings, mail?: Outgoing): Promise<string[]> {
  const { default: Connection } = await import("nodemailer/lib/smtp-connection");
  const { needsTls, ...server } = serverAt(settings.smtp, 465);
  const tls = { requireTLS: needsTls, ignoreTLS: !needsTls };
  const connection = new Connection({ ...server, ...tls, ...TIMEOUTS, socketTimeout: SMTP_SILENCE_MS });
  const broken = new Promise<never>((_, reject) => {
    connection.on("error", reject).on("end", () => reject(new Error("the connection was closed")));
  });
  const step = <Result>(
    begin: (done: (error?: Error | null, result?: Result) => void) => void,
  ): Promise<Result | undefined> =>
    Promise.race([
      broken,
      new Promise<Result | undefined>((resolve, reject) =>
        begin((error, result) => (error ? reject(error) : resolve(result))),
      ),
    ]);
  let begun = false;
  try {
    await step((done) => connection.connect(done));
    if (connection.allowsAuth) await step((done) => connection.login(loginOf(settings), done));
    if (!mail) return [];
    begun = true;
    const envelope = { from: settings.address, to: mail.recipients };
    return (await step<{ rejected: string[] }>((done) => connection.send(envelope, mail.source, done)))?.rejected ?? [];
  } catch (error) {
    const refused = !!(error as { responseCode?: number }).responseCode || codeOf(error) === "EENVELOPE";
    if (begun) throw refused ? new NotSent(`${settings.smtp} refused it: ${oneLine(messageOf(error), 300)}`) : error;
    throw mail ? new NotSent(failure("smtp", settings, error).message) : failure("smtp", settings, error);
  } finally {
    connection.close();
  }
}

/** The password crosses no network in the clear: TLS from the start on the ports made for that, else STARTTLS or nothing. */
export function serverAt(
  given: string,
  usual: number,
): { host: string; port: number; secure: boolean; needsTls: boolean } {
  const [host = "", port = usual] = given.split(":");
  const needsTls = !isLoopback(host);
  return { host, port: Number(port), secure: Number(port) === usual, needsTls };
}

function loginOf({ user, address, password }: MailSettings): { user: string; pass: string } {
  return { user: user || address, pass: password };
}

function failure(server: "imap" | "smtp", settings: MailSettings, error: unknown): RelayError {
  if ((error as { authenticationFailed?: boolean }).authenticationFailed || codeOf(error) === "EAUTH") {
    const remedy = "Run `relaygent enable mail` with the right password. Many providers want an app password.";
    return forbidden(`${settings[server]} refused the login of ${loginOf(settings).user}.`, remedy);
  }
  const cause = oneLine(messageOf(error) || (codeOf(error) ?? ""), 200);
  return new RelayError(`Cannot reach ${settings[server]} (${cause}).`, `Check mail.${server} and the network.`);
}
