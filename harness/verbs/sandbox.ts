import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, extname, isAbsolute } from "node:path";
import * as z from "zod";
import { setSetting } from "../config/edit.ts";
import { isHostEntry } from "../config/sections/sandbox.ts";
import { misuse, RelayError } from "../lib/errors.ts";
import { isInside, resolved } from "../lib/files.ts";
import { isOurs, refusalsOf } from "../relay/confinement/refusals.ts";
import { addressOf, entryFor } from "../sandbox/hosts.ts";
import { isPlain } from "../sandbox/limits.ts";
import { words } from "./inputs.ts";
import { type Call, verb } from "./verb.ts";

export const allow = verb({
  summary: "Let sandboxed agents reach a host, or write or read a path",
  input: {
    target: words(4000).describe("A host, or an absolute path"),
    read: z.boolean().default(false).describe("For a path: reading only"),
  },
  for: "owner",
  run(call: Call<"home" | "secrets" | "inbox" | "reloadSettings">, { target, read }) {
    const { home, runners, inbox } = call;
    const kind = isAbsolute(target) ? (read ? "read" : "write") : "hosts";
    if (read && kind === "hosts") throw misuse(`${target} is no path.`, "Write it with a slash, as in ./data.");
    const entry = kind === "hosts" ? hostEntry(target) : pathEntry(call, target, read);
    call.reloadSettings();
    const waiting = new Map([...runners.keys()].map((agent) => [agent, refusalsOf(call, agent).length]));
    // Only what exists can be opened, and its name is all that says what it is to be.
    const created = kind === "write" && !existsSync(entry) ? (extname(entry) ? "file" : "folder") : null;
    if (created) mkdirSync(created === "file" ? dirname(entry) : entry, { recursive: true });
    if (created === "file") writeFileSync(entry, "");
    setSetting(home.config, `sandbox.${kind}`, JSON.stringify([...new Set([...call.config.sandbox[kind], entry])]));
    call.reloadSettings();
    const what = `${{ hosts: "connect to", read: "read", write: "write" }[kind]} ${entry}`;
    const told = [...waiting].flatMap(([agent, count]) => (refusalsOf(call, agent).length < count ? agent : []));
    for (const agent of told) inbox.post({ agent, sender: "relay", body: `The owner now lets you ${what}.` });
    return { kind, entry, what, told, created, confined: call.config.agent.sandbox };
  },
});

function hostEntry(target: string): string {
  const entry = /^https?:\/\//i.test(target) && URL.canParse(target) ? entryFor(...addressOf(new URL(target))) : target;
  if (isHostEntry(entry)) return entry.toLowerCase();
  throw misuse(
    `${target} is neither a host nor a path.`,
    "Write example.com, *.example.com, localhost:5432, or a path with a slash.",
  );
}

function pathEntry({ home }: Call<"home">, target: string, read: boolean): string {
  const path = resolved(target);
  if (!isPlain(path)) throw misuse(`${target} has *, ? or a bracket in it.`, "Name a folder above it.");
  if (read && !existsSync(path)) throw misuse(`There is no ${target}.`, "Check its spelling.");
  if (isOurs(home, path)) throw new RelayError(`${target} is Relaygent's own, and stays closed to every agent.`);
  if (!read && isInside(path, resolved(homedir()))) {
    throw new RelayError(`An agent that can write all of ${path} is not confined.`, "Name a folder within it.");
  }
  return path;
}
