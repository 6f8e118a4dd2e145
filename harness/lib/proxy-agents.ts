import http from "node:http";
import https from "node:https";
import { HttpsProxyAgent } from "https-proxy-agent";
import { Agent, type Dispatcher, Pool, ProxyAgent, setGlobalDispatcher } from "undici";

/** Has every `fetch` and WebSocket of this process ask `proxyFor` which way to go. */
export function routeThrough(proxyFor: (url: URL) => string | undefined): void {
  const factory = (origin: string | URL, options: object): Dispatcher => {
    const uri = proxyFor(new URL(origin));
    // Many proxies open tunnels to port 443 alone, so plain HTTP is passed to them as it is.
    return uri ? new ProxyAgent({ uri, proxyTunnel: false }) : new Pool(origin, options);
  };
  setGlobalDispatcher(new Agent({ factory }));

  // Discord's library takes no agent for its socket, and `ws` passes over the global one.
  for (const [module, scheme] of [
    [http, "ws"],
    [https, "wss"],
  ] as const) {
    const request = module.request as (...args: unknown[]) => http.ClientRequest;
    module.request = (first: unknown, ...rest: unknown[]): http.ClientRequest => {
      const { headers, agent, host, port } = first as http.RequestOptions;
      const isSocket = !agent && headers && "Upgrade" in headers && host && !host.includes(":");
      const proxy = isSocket && proxyFor(new URL(`${scheme}://${host}:${port}`));
      return request(proxy ? { ...(first as object), agent: new HttpsProxyAgent(proxy) } : first, ...rest);
    };
  }
}
