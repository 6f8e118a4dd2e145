import type { Description } from "../description.ts";

export const OPENCODE: Description<"opencode"> = {
  name: "opencode",
  title: "OpenCode",
  command: "opencode",
  package: "opencode-ai",
  oldest: "1.19.0",
  tested: "1.19.5",
  settings: /\/\.opencode\/|\/opencode\.jsonc?$/,
  inProject: [".opencode", "opencode.json", "opencode.jsonc"],
};
