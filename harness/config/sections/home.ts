import { flag, list, section, shaped, text, whole } from "../fields.ts";

export function homeSections() {
  return {
    memory: section({
      remote: shaped("a git URL or path", (value) => !value.startsWith("-"))
        .optional()
        .describe("A git remote for the knowledge base"),
      recall_hits: whole(0, 10).default(3).describe("Notes put before an incoming message; 0 turns recall off"),
      recall_chars: whole(100, 3000).default(900).describe("Their length together"),
      checkpoints: flag().default(true).describe("Keep the project's files as each generation left them"),
    }),
    alerts: section({ desktop: flag().default(true).describe("Show alerts as desktop notifications") }),
    updates: section({
      check_enabled: flag()
        .default(false)
        .describe("Ask npm once a day whether a newer release exists. Nothing is installed"),
      source: text("an npm package or a git URL")
        .optional()
        .describe("The npm package or git URL that you installed from. A checkout asks its origin"),
    }),
    daemon: section({
      host: text("an address, such as 127.0.0.1").default("127.0.0.1").describe("The address to listen on"),
      port: whole(0, 65_535).optional().describe("Must be free if set; 0 takes any. Without it, 8080 or a free one"),
      allowed_hosts: list("box.tailnet.ts.net").describe("Further names that the daemon may be reached by"),
    }),
  };
}
