import { join } from "node:path";
import { readText, writeAtomic } from "../../lib/files.ts";
import { socketPath } from "../../tmux/socket.ts";
import type { Chord } from "../keys.ts";

/** What the browser's process is started with. When any of it changes, it is started again. */
export interface Settings {
  program: string;
  headless: boolean;
  sandbox: boolean;
  size: string;
  downloads: string;
  maxDownloadBytes: number;
  /** Each `host:port` at which the dashboard answers. */
  closed: string[];
  /** Where Relaygent is installed, and the folder of the sandboxes whose list of hosts it follows. */
  confined?: { root: string; shared: string };
}

export type Command =
  | { kind: "navigate"; url: string; newTab: boolean }
  | { kind: "snapshot"; offset: number }
  | { kind: "click"; ref: string; count: number; button: "left" | "right"; confirm: boolean; answer?: string }
  | { kind: "fill"; fields: { ref: string; text: string }[]; submit: boolean }
  | { kind: "select"; ref: string; options: string[] }
  | { kind: "press"; chords: Chord[] }
  | { kind: "upload"; ref: string; paths: string[] }
  | { kind: "download"; ref?: string; url?: string }
  | { kind: "tabs"; select?: number; close?: number }
  | { kind: "screenshot"; ref?: string }
  | { kind: "glance" }
  | { kind: "leave" };

export interface SavedTab {
  id: number;
  agent: string;
  url: string;
  /** An agent's current tab is the one that it used last. */
  usedAt: number;
}

export function savedTabs(folder: string): SavedTab[] {
  return JSON.parse(readText(join(folder, "tabs.json")) ?? "[]") as SavedTab[];
}

export function saveTabs(folder: string, tabs: SavedTab[]): void {
  const saved = tabs.map(({ id, agent, url, usedAt }) => ({ id, agent, url, usedAt }));
  writeAtomic(join(folder, "tabs.json"), JSON.stringify(saved));
}

export function currentOf<Tab extends SavedTab>(tabs: Tab[]): Tab | undefined {
  return tabs.toSorted((a, b) => b.usedAt - a.usedAt)[0];
}

export function socketOf(folder: string): string {
  return socketPath(folder).replace(/tmux\.sock$/, "page.sock");
}
