import { ChatError, type Identity, loadAdapter } from "../chat/adapter.ts";
import {
  anyOf,
  DESCRIPTIONS,
  type Login,
  loginOf,
  type Platform,
  TITLES,
  type Token,
  titlesWith,
  tokensOf,
  variableOf,
} from "../config/chat.ts";
import { loadConfig } from "../config/load.ts";
import { misuse, RelayError } from "../lib/errors.ts";
import { honourProxy } from "../lib/proxy.ts";
import { paragraphs } from "../lib/text.ts";
import { Client, requireOwner } from "./client.ts";
import { saveSettings } from "./config.ts";
import { type Kit, textOf } from "./kit.ts";
import { projectHome } from "./locate.ts";
import { note, paint, printJson } from "./output.ts";
import { askUnseen } from "./prompt.ts";

export interface ConnectOptions {
  new?: boolean;
  allow?: string[];
  manifest?: boolean;
}

const LABELS = { bot_token: "Bot token", app_token: "App token" };

export async function connect(kit: Kit, platform: Platform, options: ConnectOptions): Promise<void> {
  requireOwner("connect");
  if (options.manifest) {
    const { manifest } = DESCRIPTIONS[platform];
    if (manifest) return printJson(manifest());
    throw misuse(`Only ${anyOf(titlesWith("manifest"))} has a manifest.`);
  }
  await honourProxy();
  const { home } = projectHome(kit.options.project);
  const before = loadConfig(home.config);
  const tokens = tokensOf(platform);
  const known = loginOf(before, platform);
  const wanted = tokens.filter((token) => options.new || !known[token]);
  const login = { ...known, ...(await askTokens(platform, wanted)) };
  const { name, problems, tips } = await checkLogin(platform, login);

  // Also one from a variable, which the daemon's environment may lack.
  const saved = loginOf(before, platform, {});
  const owners = [...new Set([...before[platform].allow_from, ...(options.allow ?? [])])];
  const changed = tokens.toReversed().filter((token) => login[token] !== saved[token]);
  saveSettings(kit, platform, {
    allow_from: options.allow && JSON.stringify(owners),
    ...Object.fromEntries(changed.map((token) => [token, login[token]])),
  });

  const running = await new Client(kit.root, home).ask("status", {}).catch(() => undefined);
  const next = [
    ...tips,
    ...(running ? [] : ["Run `relaygent start`."]),
    owners.length
      ? "Send the bot a direct message, such as `help`."
      : "Send the bot a direct message. It answers with a code for `relaygent pair`.",
  ];
  await kit.print({ platform, bot: name, ok: !problems.length, problems, next, file: home.config }, () =>
    paragraphs(
      `${paint("green", "ok")}  ${TITLES[platform]} knows the bot as ${name}. Its settings are in ${home.config}.`,
      problems.map((problem) => `${paint("red", "FAIL")}  ${problem}`).join("\n"),
      `Next:\n${next.map((step) => `- ${step}`).join("\n")}`,
    ),
  );
  if (problems.length) process.exitCode = 1;
}

/** Reads each token as a line, unseen. Never from an argument, which other users and the shell's history would see. */
async function askTokens(platform: Platform, tokens: Token[]): Promise<Partial<Login>> {
  if (!tokens.length) return {};
  const { title, connectSteps, appToken } = DESCRIPTIONS[platform];
  const steps = connectSteps().map((step, index) => `${index + 1}. ${step}`);
  note(`${paint("bold", `Connect ${title}`)}\n\n${steps.join("\n")}\n`);
  const { isTTY } = process.stdin;
  const piped = isTTY ? [] : (await textOf(["-"])).split("\n").filter((line) => line.trim());
  const given: Partial<Login> = {};
  for (const token of tokens) {
    const line = isTTY ? await askUnseen(`${LABELS[token]} (hidden): `) : (piped.shift() ?? "");
    // As it is copied from a .env file or a web page.
    given[token] = line.replace(/^\s*(export )?\w+_TOKEN=|["'\s\p{Cf}]/gu, "");
    const remedy = `Paste it here, give it on standard input, or set ${variableOf(platform, token)}.`;
    if (!given[token]) throw misuse(`There is no ${LABELS[token].toLowerCase()}.`, remedy);
  }
  const swapped = appToken?.isSwapped(given.bot_token ?? "", given.app_token ?? "");
  return swapped ? { bot_token: given.app_token, app_token: given.bot_token } : given;
}

async function checkLogin(platform: Platform, login: Login): Promise<Identity> {
  const adapter = await loadAdapter(platform, login, (_, open) => open());
  try {
    const identity = await adapter.identify();
    await adapter.checkListening?.();
    return identity;
  } catch (error) {
    const { kind, message } = ChatError.from(error);
    const why = message.replaceAll(login.bot_token, "[token]");
    if (kind === "login") {
      throw new RelayError(why, `Nothing was saved. \`relaygent connect ${platform} --new\` asks again.`);
    }
    throw new RelayError(`${TITLES[platform]} cannot be reached (${why}).`, "Nothing was saved. Check the network.");
  }
}
