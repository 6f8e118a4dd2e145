import { DESCRIPTIONS } from "../chat/platforms/index.ts";

export { DESCRIPTIONS };

export type Platform = keyof typeof DESCRIPTIONS;
export type Token = "bot_token" | "app_token";
/** What a bridge connects with. A token that the platform does not have is empty. */
export type Login = Record<Token | "api_url", string>;
type Logins = Record<Platform, Omit<Login, "app_token">>;

export const PLATFORMS = Object.keys(DESCRIPTIONS) as Platform[];
export const TITLES = byPlatform((platform) => DESCRIPTIONS[platform].title);
export const VARIABLES = [
  ...PLATFORMS.flatMap((platform) => tokensOf(platform).map((token) => variableOf(platform, token))),
  "RAINDROP_WRITE_KEY",
];

export function byPlatform<Value>(valueOf: (platform: Platform) => Value, order = PLATFORMS): Record<Platform, Value> {
  return Object.fromEntries(order.map((platform) => [platform, valueOf(platform)])) as Record<Platform, Value>;
}

/** The titles of the platforms whose description has this. */
export function titlesWith(feature: "title" | "manifest" | "hasHistory"): string[] {
  return Object.values(DESCRIPTIONS).flatMap((each) => (each[feature] ? each.title : []));
}

export function anyOf(names: string[]): string {
  return names.join(", ").replace(/, ([^,]*)$/, " or $1");
}

export function tokensOf(platform: Platform): Token[] {
  return DESCRIPTIONS[platform].appToken ? ["bot_token", "app_token"] : ["bot_token"];
}

export function variableOf(platform: Platform, token: Token): string {
  return `${platform}_${token}`.toUpperCase();
}

/** The settings come first, then the variables that other chat tools use. */
export function loginOf(config: Logins, platform: Platform, env: NodeJS.ProcessEnv = process.env): Login {
  const given: Partial<Login> = config[platform];
  const tokenOf = (token: Token): string =>
    (tokensOf(platform).includes(token) && (given[token] || env[variableOf(platform, token)])?.trim()) || "";
  const api_url = config[platform].api_url.replace(/\/+$/, "");
  return { bot_token: tokenOf("bot_token"), app_token: tokenOf("app_token"), api_url };
}

export function writeKeyOf(config: { telemetry: { write_key: string } }): string {
  return (config.telemetry.write_key || process.env.RAINDROP_WRITE_KEY || "").trim();
}

export function bridgedPlatforms(config: Logins): Platform[] {
  return PLATFORMS.filter((platform) => loginOf(config, platform).bot_token);
}
