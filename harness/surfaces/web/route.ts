import { useLayoutEffect, useState } from "preact/hooks";

export interface Route {
  /** Undefined on the pages that cover all agents. */
  agent?: string;
  view: string;
  /** What follows the view's name in the path. */
  rest: string;
  query: URLSearchParams;
  hash: string;
}

/** These belong to no agent, though their addresses may name one. */
const SHARED: Record<string, string> = { fleet: "", knowledge: "knowledge", rooms: "rooms" };

export function hrefOf(agent: string | undefined, view: string, rest = ""): string {
  const steps = [agent && "agents", agent, view, ...rest.split("/")];
  return `/${steps.flatMap((step) => (step ? encodeURIComponent(step) : [])).join("/")}`;
}

export function noteHref(name: string): string {
  return hrefOf(undefined, "knowledge", name);
}

/** In the query, since a browser would take a room named `..` for a step back. */
export function roomHref(name: string): string {
  return `/rooms?name=${encodeURIComponent(name)}`;
}

export function navigate(href: string): void {
  history.pushState(null, "", href);
  scrollTo(0, 0);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** The route of the address bar, a new object at each visit. Plain links to our own views change it without a load. */
export function useRoute(): Route {
  const [route, setRoute] = useState(() => routeOf(location));
  useLayoutEffect(() => {
    addEventListener("popstate", () => setRoute(routeOf(location)));
    addEventListener("click", (event) => {
      const href = (event.target as Element).closest("a:not([target])")?.getAttribute("href");
      if (!href?.startsWith("/") || event.metaKey || event.ctrlKey || event.shiftKey) return;
      event.preventDefault();
      navigate(href);
    });
  }, []);
  return route;
}

function routeOf({ pathname, search, hash }: Location): Route {
  const steps = pathname.split("/").slice(1).map(decoded);
  const agent = steps[0] === "agents" ? steps.splice(0, 2)[1] || "main" : undefined;
  const [view = "", ...rest] = steps;
  const place = { rest: rest.join("/"), query: new URLSearchParams(search), hash: decoded(hash.slice(1)) };
  if (Object.hasOwn(SHARED, view)) return { view: SHARED[view] as string, ...place };
  return { agent, view: agent ? view || "now" : view, ...place };
}

/** An address that was typed may have a percent sign that escapes nothing. */
function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
