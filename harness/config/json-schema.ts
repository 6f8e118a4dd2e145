import * as z from "zod";
import type { Home } from "../home/layout.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { configSchema } from "./schema.ts";

/** The first line of a new config file. Editors with YAML support find the schema by it. */
export const SCHEMA_LINE = "# yaml-language-server: $schema=./config.schema.json\n";

export function jsonSchema(): z.core.JSONSchema.BaseSchema {
  return z.toJSONSchema(configSchema(), {
    io: "input",
    target: "draft-7",
    override({ jsonSchema: node }) {
      // An id or a count of tokens is text to us and a number to YAML, and a section may be left empty.
      if (node.type === "string" && !node.enum) Object.assign(node, { type: ["string", "number"] });
      if (node.type === "object") Object.assign(node, { type: ["object", "null"] });
    },
  });
}

/** Keeps the schema beside the config in step with this release. */
export function writeSchema({ schema }: Home): void {
  const text = `${JSON.stringify(jsonSchema(), null, 2)}\n`;
  if (readText(schema) !== text) writeAtomic(schema, text);
}
