import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { chat } from "./chat-api.ts";
import { responses } from "./responses-api.ts";

export const OTHER_APIS = { "/v1/responses": responses, "/v1/chat/completions": chat };

const WINDOW = 200_000;

/** Sets a scratch user's Codex, OpenCode and pi to the scripted model, and returns what keeps them off the network. */
export function setUpOtherEngines(user: string, modelUrl: string, trusted: string[]): Record<string, string> {
  const url = `${modelUrl}/v1`;
  const files = {
    ".codex/config.toml": [
      // With the name of a real model, Codex offers the tools that real users get.
      'model = "gpt-6.1-sol"',
      'model_provider = "scripted"',
      `model_context_window = ${WINDOW}`,
      "check_for_update_on_startup = false",
      "analytics.enabled = false",
      "features = { plugins = false, apps = false }",
      `model_providers.scripted = { name = "scripted", base_url = "${url}", wire_api = "responses" }`,
      ...trusted.map((folder) => `projects.${JSON.stringify(folder)}.trust_level = "trusted"`),
      "",
    ].join("\n"),
    ".config/opencode/opencode.json": JSON.stringify({
      $schema: "https://opencode.ai/config.json",
      model: "scripted/scripted",
      small_model: "scripted/scripted",
      enabled_providers: ["scripted"],
      provider: {
        scripted: {
          npm: "@ai-sdk/openai-compatible",
          options: { baseURL: url, apiKey: "none" },
          models: { scripted: { limit: { context: WINDOW, output: 4096 } } },
        },
      },
    }),
    ".pi/agent/settings.json": JSON.stringify({ defaultProvider: "scripted", defaultModel: "scripted" }),
    ".pi/agent/models.json": JSON.stringify({
      providers: {
        scripted: {
          baseUrl: url,
          api: "openai-completions",
          apiKey: "none",
          compat: { sendSessionAffinityHeaders: true },
          models: [{ id: "scripted", contextWindow: WINDOW }],
        },
      },
    }),
  };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(user, path)), { recursive: true });
    writeFileSync(join(user, path), content);
  }
  const off = ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"];
  return {
    ...Object.fromEntries(off.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
    PI_OFFLINE: "1",
    npm_config_offline: "true",
  };
}
