import type { Description } from "../description.ts";

export const CODEX: Description<"codex"> = {
  name: "codex",
  title: "Codex",
  command: "codex",
  package: "@openai/codex",
  oldest: "0.177.0",
  tested: "0.177.4",
  settings: /\/\.codex\//,
  inProject: [".codex"],
};
