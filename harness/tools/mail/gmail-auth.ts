import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { auth } from "@googleapis/gmail";
import { messageOf, RelayError } from "../../lib/errors.ts";
import type { MailSettings } from "./mailbox.ts";

/** Reading, labelling and sending, but not deleting for good. */
const SCOPE = "https://www.googleapis.com/auth/gmail.modify";
const SIGN_IN_MS = 10 * 60_000;

export type OAuth = InstanceType<typeof auth.OAuth2>;
type Client = MailSettings["gmail"];

/** It fetches a new access token whenever the last has expired or is refused. */
export function oauthClient({ client_id, client_secret, refresh_token, api_url }: Client): OAuth {
  const endpoints = api_url
    ? { oauth2AuthBaseUrl: `${api_url}/o/oauth2/v2/auth`, oauth2TokenUrl: `${api_url}/oauth2/token` }
    : {};
  const client = new auth.OAuth2({
    clientId: client_id,
    clientSecret: client_secret,
    endpoints,
    forceRefreshOnFailure: true,
    transporterOptions: { timeout: 60_000 },
  });
  client.setCredentials({ refresh_token });
  return client;
}

/** OAuth's loopback flow, with PKCE. `show` gets the link for the owner. Returns the refresh token. */
export async function signIn(given: Client, show: (link: string, port: number) => void): Promise<string> {
  const client = oauthClient(given);
  const state = randomBytes(24).toString("base64url");
  const { codeVerifier, codeChallenge } = await client.generateCodeVerifierAsync();
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const redirect_uri = `http://127.0.0.1:${port}`;
  const answered = new Promise<URLSearchParams>((resolve, reject) => {
    const late = new RelayError("Nobody signed in within ten minutes.", "Run the command again.");
    setTimeout(reject, SIGN_IN_MS, late).unref();
    server.on("request", ({ url = "" }, response) => {
      const answer = new URLSearchParams(url.split("?")[1]);
      if (answer.get("state") !== state) return void response.writeHead(404).end();
      response.setHeader("content-type", "text/plain").end("You can close this tab, and go back to the terminal.");
      response.once("close", () => resolve(answer));
    });
  });
  const pkce = { code_challenge: codeChallenge, code_challenge_method: "S256" as never };
  // Google gives a refresh token only with a fresh consent.
  show(
    client.generateAuthUrl({ scope: SCOPE, access_type: "offline", prompt: "consent", redirect_uri, state, ...pkce }),
    port,
  );
  const answer = await answered.finally(() => server.close().closeAllConnections());
  const code = answer.get("code");
  if (!code) {
    throw new RelayError(`Google answered ${answer.get("error")}.`, "Run the command again, and allow the access.");
  }
  const { tokens } = await client.getToken({ code, codeVerifier, redirect_uri }).catch((error: unknown) => {
    throw new RelayError(`Google refused the sign-in (${messageOf(error)}).`, "Check the OAuth client's file.");
  });
  if (tokens.refresh_token) return tokens.refresh_token;
  throw new RelayError("Google gave no refresh token.", "Use an OAuth client of the type Desktop app.");
}
