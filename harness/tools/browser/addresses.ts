import type { Config } from "../../config/schema.ts";
import { forbidden } from "../../lib/errors.ts";
import { addressOf, entryFor, isListed, sharedHosts } from "../../sandbox/hosts.ts";

/** The daemon refuses every other `Host`, so these are all the ways to its dashboard. */
export function dashboardAddresses({ daemon }: Config, url: string): string[] {
  if (!url) return [];
  const { port } = new URL(url);
  const own = ["localhost", "127.0.0.1", "[::1]", daemon.host.includes(":") ? `[${daemon.host}]` : daemon.host];
  const listed = daemon.allowed_hosts.flatMap((name) =>
    /:\d+$/.test(name) ? name : [port, 80, 443].map((each) => `${name}:${each}`),
  );
  return [...new Set([...own.map((name) => `${name}:${port || 80}`), ...listed].map((each) => each.toLowerCase()))];
}

/** The address as a browser's bar would complete it, if the agent may open it. */
export function allowedUrl(given: string, closed: string[]): string {
  const text = given.trim();
  if (text === "about:blank") return text;
  const hasScheme = /^[a-z][a-z\d+.-]*:(?!\d+(\/|$))/i.test(text);
  const isLocal = /^(localhost|127\.[\d.]+|\[::1\])([:/]|$)/i.test(text);
  const whole = hasScheme ? text : `${isLocal ? "http" : "https"}://${text}`;
  const url = !text.startsWith("/") && URL.canParse(whole) ? new URL(whole) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    const remedy = "To see a local file, serve its folder on localhost.";
    throw forbidden("The browser opens only http and https addresses.", remedy);
  }
  if (closed.includes(`${url.hostname}:${url.port || (url.protocol === "http:" ? 80 : 443)}`)) {
    throw forbidden("The dashboard is the owner's.");
  }
  return url.href;
}

/** The host of an address, unless the sandboxes that share this folder may reach it. */
export function refusedHost(given: string, shared: string): string | undefined {
  const url = new URL(allowedUrl(given, []));
  return url.host && !isListed(sharedHosts(shared), ...addressOf(url)) ? entryFor(...addressOf(url)) : undefined;
}
