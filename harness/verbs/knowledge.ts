import { relative } from "node:path";
import * as z from "zod";
import { realFolder } from "../home/layout.ts";
import { RelayError } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { editedBytes } from "../memory/edited-bytes.ts";
import { type Entry, type Graph, pathMeant } from "../memory/graph.ts";
import { MAX_NOTE_BYTES, pathInside, readNote } from "../memory/notes.ts";
import { importNotes } from "../memory/transfer.ts";
import { count } from "./inputs.ts";
import { type Call, verb } from "./verb.ts";

export const kbList = verb({
  summary: "List the notes of the knowledge base",
  input: { tag: z.string().optional() },
  for: "both",
  async run({ graph }: Call<"graph">, { tag }) {
    const wanted = tag?.replace(/^#/, "").toLowerCase();
    const hasTag = ({ note }: Entry): boolean =>
      !!note?.tags.some((each) => `${each.toLowerCase()}/`.startsWith(`${wanted}/`));
    const { entries } = await graph();
    return entries
      .filter((entry) => !wanted || hasTag(entry))
      .map(({ path, size, modifiedAt, note, skipped }) => ({
        path,
        size,
        modifiedAt: Math.round(modifiedAt),
        title: note?.title ?? null,
        tags: note?.tags ?? [],
        skipped: skipped ?? null,
      }));
  },
});

export const kbShow = verb({
  summary: "Show a note with its links and backlinks",
  input: {
    name: z.string().describe("A path, a name or an alias"),
    exact: z.boolean().default(false).describe("Only a path"),
  },
  for: "both",
  async run({ home, secrets, graph: readGraph }: Call<"home" | "secrets" | "graph">, { name, exact }) {
    const graph = await readGraph();
    const entry = entryOf(graph, home.kb, name, exact);
    const content = readNote(home.kb, entry);
    if (!("text" in content)) throw new RelayError(`${entry.path} cannot be shown: ${content.skipped}.`);
    const links = (entry.note?.links ?? []).map((link) => ({
      ...link,
      path: graph.resolve(link.target, entry.path)?.path ?? null,
      meant: pathMeant(link.target, entry.path),
    }));
    return {
      path: entry.path,
      text: secrets.mask(content.text),
      masked: secrets.mask(content.text) !== content.text,
      tags: entry.note?.tags ?? [],
      links,
      backlinks: graph.backlinks(entry),
    };
  },
});

export const kbSave = verb({
  summary: "Save a note, unless it has changed since `base` was read",
  input: {
    path: z.string().regex(/^[^\0]{1,500}\.(md|markdown|txt)$/i, "must end in .md"),
    text: z.string().max(MAX_NOTE_BYTES),
    base: z.string().nullable().describe("Null for a new note"),
  },
  for: "owner",
  async run(
    { home, kb, intent, secrets, indexer }: Call<"home" | "kb" | "intent" | "secrets" | "indexer">,
    { path, text, base },
  ) {
    const file = pathInside(home.kb, path);
    const note = relative(home.kb, file);
    await kb.commit("Update notes");
    const current = readText(file) ?? null;
    if (current !== null && current !== base && current !== text) {
      // Saving what was shown would replace the secret by its mask.
      if (secrets.mask(current) !== current && file !== home.intent) {
        throw new RelayError(`${path} holds a secret.`, "Edit the file itself.");
      }
      return { saved: false, current };
    }
    // An agent may write between either commit and the save.
    kb.keepVersion(note);
    if (file === home.intent) intent.replace(text, editedBytes(file, text));
    else writeAtomic(file, editedBytes(file, text));
    kb.keepVersion(note);
    indexer.noteChanged(note);
    await kb.commit(`Save ${note}`);
    return { saved: true, current: text };
  },
});

export const kbChange = verb({
  summary: "Show what one commit changed in a note",
  input: { path: z.string(), commit: z.string().regex(/^[0-9a-f]{7,64}$/) },
  for: "both",
  run: async ({ home, kb }: Call<"home" | "kb">, { path, commit }) => ({
    diff: await kb.change(commit, relative(home.kb, pathInside(home.kb, path))),
  }),
});

export const kbLog = verb({
  summary: "Show the history of the knowledge base, or of one note",
  input: { name: z.string().optional(), limit: count(30) },
  for: "both",
  async run({ home, kb, graph }: Call<"home" | "kb" | "graph">, { name, limit }) {
    const path = name && ((await graph()).resolve(name)?.path ?? pathInside(home.kb, name));
    await kb.commit("Update notes");
    return kb.log(limit, path);
  },
});

export const kbCheck = verb({
  summary: "Find broken links, orphans and files that cannot be read",
  input: {},
  for: "both",
  run: async ({ graph }: Call<"graph">) => (await graph()).check(),
});

export const importFolder = verb({
  summary: "Copy a folder of Markdown into the knowledge base, overwriting nothing",
  input: { folder: z.string() },
  for: "owner",
  async run({ home, kb, indexer }: Call<"home" | "kb" | "indexer">, { folder }) {
    const imported = await importNotes(realFolder(folder), home.kb);
    indexer.noteChanged(undefined);
    await kb.commit("Import notes");
    return imported;
  },
});

function entryOf(graph: Graph, kb: string, name: string, exact: boolean): Entry {
  const target = exact ? name : name.replace(/^\[\[|\]\]$/g, "");
  pathInside(kb, target);
  const entry = exact ? graph.at(target) : (graph.resolve(target) ?? graph.resolve(target.replace(/[#|].*/, "")));
  if (entry) return entry;
  throw new RelayError(`There is no note ${name}.`, "`relaygent kb list` lists them.");
}
