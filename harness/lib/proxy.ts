import { RelayError } from "./errors.ts";
import { isLoopback } from "./network.ts";

/** The proxy for an address, by the variables that Claude Code and curl read. This machine is always reached directly. */
export function proxyFor({ protocol, hostname, port }: URL, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const isSecure = /^(https|wss):$/.test(protocol);
  const name = [...(isSecure ? ["https_proxy", "HTTPS_PROXY"] : []), "http_proxy", "HTTP_PROXY"].find(
    (each) => env[each],
  );
  const exempts = (entry: string): boolean => {
    const [, host = "", only] = /^(?:\*?\.)?(.*?)(?::(\d+))?$/.exec(entry) ?? [];
    const isHost = host === "*" || hostname === host || hostname.endsWith(`.${host}`);
    return isHost && (!only || only === (port || (isSecure ? "443" : "80")));
  };
  const exempt = `${env.no_proxy ?? ""},${env.NO_PROXY ?? ""}`.toLowerCase().match(/[^\s,]+/g);
  if (!name || isLoopback(hostname) || hostname.endsWith(".localhost") || exempt?.some(exempts)) return undefined;
  const proxy = env[name]?.includes("://") ? env[name] : `http://${env[name]}`;
  if (/^https?:/i.test(proxy) && URL.canParse(proxy)) return proxy;
  throw new RelayError(`${name} is not the address of an HTTP proxy.`, "Write it like http://proxy.example.org:3128");
}

export function hasProxy(): boolean {
  return Object.entries(process.env).some(([name, value]) => /^https?_proxy$/i.test(name) && value);
}

/** Sends this process's `fetch` and WebSockets through the proxy, as Node does not. Without one, it loads nothing. */
export async function honourProxy(): Promise<void> {
  if (hasProxy()) (await import("./proxy-agents.ts")).routeThrough(proxyFor);
}
