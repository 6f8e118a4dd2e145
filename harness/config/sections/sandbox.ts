import * as z from "zod";
import { isPlain } from "../../sandbox/limits.ts";
import { section, shaped } from "../fields.ts";

const HOST = /^((\*\.)?([a-z\d_-]+\.)*[a-z\d_-]+|\[[\da-f:]+\])(:\d{1,5})?$/i;
const THIS_MACHINE = /^(localhost|127\.[\d.]+|\[::1\])$/i;

export function isHostEntry(entry: string): boolean {
  return entry.length <= 260 && HOST.test(entry) && !THIS_MACHINE.test(entry) && !/^\*\.[^.]*$/.test(entry);
}

export function sandboxSections() {
  const listOf = (item: z.ZodString, example: string) =>
    z.array(item, { error: `a list, such as [${example}]` }).default([]);
  const paths = listOf(shaped("a path without *, ? or brackets", isPlain), "~/data");
  return {
    sandbox: section({
      hosts: listOf(
        shaped("a host such as example.com, *.example.com or localhost:5432", isHostEntry),
        "github.com",
      ).describe("Further hosts that sandboxed agents may reach"),
      write: paths.describe("Further paths that they may write"),
      read: paths.describe("Hidden paths that they may read"),
    }),
  };
}
