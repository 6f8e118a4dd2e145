import type { Description } from "../description.ts";

export const CLAUDE: Description<"claude-code"> = {
  name: "claude-code",
  title: "Claude Code",
  command: "claude",
  package: "@anthropic-ai/claude-code",
  // The first version with an inbox socket.
  oldest: "2.1.224",
  tested: "2.1.358",
  upgrade: "claude update",
  settings: /\/\.claude\//,
  inProject: [".claude", ".mcp.json"],
};
