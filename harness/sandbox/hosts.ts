import { join } from "node:path";
import { readText, writeAtomic } from "../lib/files.ts";
import { isLoopback } from "../lib/network.ts";
import { sharedPorts } from "./ports.ts";

export const REGISTRIES = [
  "registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com jsr.io npm.jsr.io nodejs.org",
  "pypi.org files.pythonhosted.org conda.anaconda.org repo.anaconda.com",
  "crates.io index.crates.io static.crates.io proxy.golang.org sum.golang.org",
  "rubygems.org index.rubygems.org repo.packagist.org api.nuget.org repo.hex.pm pub.dev",
  "repo.maven.apache.org repo1.maven.org plugins.gradle.org services.gradle.org",
].flatMap((line) => line.split(" "));

/** The names of this machine, which the proxy does not serve. */
export const NO_PROXY = { NO_PROXY: "localhost,127.0.0.1,::1", no_proxy: "localhost,127.0.0.1,::1" };

export function isListed(hosts: string[], host: string, port: number): boolean {
  const name = hostName(host);
  return hosts.some((entry) => {
    const [pattern, only] = partsOf(entry);
    // All of this machine is never meant: the daemon of another project listens here too.
    if (only ? only !== port : pattern === "localhost") return false;
    return pattern.startsWith("*.") ? name.endsWith(pattern.slice(1)) : name === pattern;
  });
}

/** As the owner would allow it. */
export function entryFor(host: string, port: number): string {
  const name = hostName(host);
  return name !== "localhost" && (port === 80 || port === 443) ? name : `${name}:${port}`;
}

export function addressOf({ hostname, port, protocol }: URL): [host: string, port: number] {
  return [hostname, Number(port || (protocol === "http:" ? 80 : 443))];
}

/** The hosts of the web addresses in some settings. */
export function hostsIn(texts: (string | undefined)[]): string[] {
  const urls = texts.flatMap((text) => text?.match(/https?:\/\/[^\s"',]+/g) ?? []);
  return urls.flatMap((url) => (URL.canParse(url) ? entryFor(...addressOf(new URL(url))) : []));
}

/** Its ports on this machine. */
export function localPorts(hosts: string[]): number[] {
  return hosts.map(partsOf).flatMap(([name, port]) => (name === "localhost" && port ? port : []));
}

/** The hosts that all of a home's sandboxes may reach, which running ones read again. */
export function shareHosts(shared: string, hosts: string[]): void {
  if (hosts.join("\n") !== readText(join(shared, "hosts"))) writeAtomic(join(shared, "hosts"), hosts.join("\n"));
}

/** Those, and the servers that the sandboxes run. */
export function sharedHosts(shared: string): string[] {
  const listed = readText(join(shared, "hosts"))?.split("\n") ?? [];
  return [...listed, ...sharedPorts(shared).map((port) => `localhost:${port}`)];
}

export function partsOf(entry: string): [name: string, port: number | undefined] {
  const [, name = "", port] = /^(.*?)(?::(\d+))?$/s.exec(entry) ?? [];
  return [hostName(name), port ? Number(port) : undefined];
}

function hostName(host: string): string {
  const name = host.toLowerCase().replace(/\.$/, "");
  return isLoopback(name.replace(/^\[|\]$/g, "")) ? "localhost" : name;
}
