import { bridgedPlatforms, type Login, loginOf, PLATFORMS, type Platform, TITLES } from "../config/chat.ts";
import type { Config } from "../config/schema.ts";
import type { Finding } from "../engines/engine.ts";
import { RelayError } from "../lib/errors.ts";
import { Telemetry } from "../telemetry/telemetry.ts";
import type { ChatCore } from "../verbs/chat-core.ts";
import { defaultPlace, openChats } from "./access.ts";
import { AgentThreads } from "./agent-threads.ts";
import { sendAnswers } from "./answers.ts";
import { Bridge } from "./bridge.ts";
import { followRelay } from "./follow.ts";
import { Intake } from "./intake.ts";
import { renderer } from "./markdown/render.ts";
import { ChatMessages } from "./messages.ts";
import { sendAlert } from "./notices.ts";
import { Outbox } from "./outbox.ts";
import type { Given, Parts } from "./parts.ts";
import { Places } from "./places.ts";
import { askQuestions, closeQuestions } from "./questions.ts";
import { onPress, onReaction } from "./reactions.ts";
import { reviewAgentThreads } from "./threads.ts";
import { Tools } from "./tools.ts";

const LAST_WORDS_MS = 2000;

/** All the bridges of a home, kept in step with the settings. */
export class Core implements ChatCore {
  readonly tools: Tools;
  readonly #parts: Parts;
  readonly #intake: Intake;
  readonly #bridges = new Map<Platform, Bridge>();
  #started = false;

  constructor(currentConfig: () => Config, given: Given) {
    const { db, secrets } = given;
    this.#parts = {
      ...given,
      get config() {
        return currentConfig();
      },
      messages: new ChatMessages(db),
      places: new Places(db),
      agentThreads: new AgentThreads(db),
      outbox: new Outbox(db, secrets),
      telemetry: new Telemetry(currentConfig, given),
      render: renderer(),
      adapter: async (platform) => {
        const bridge = this.#bridges.get(platform);
        if (bridge) return bridge.adapter();
        throw new RelayError(`${TITLES[platform]} is not connected.`);
      },
    };
    this.#intake = new Intake(this.#parts);
    this.tools = new Tools(this.#parts);
  }

  /** Who is let in is read from the settings for each message, so only a new login needs a new connection. */
  async sync(): Promise<void> {
    const fresh: Bridge[] = [];
    for (const platform of PLATFORMS) {
      const login = loginOf(this.#parts.config, platform);
      if (JSON.stringify(login) === JSON.stringify(this.#bridges.get(platform)?.login)) continue;
      await this.#bridges.get(platform)?.stop();
      this.#bridges.delete(platform);
      if (login.bot_token) fresh.push(this.#addBridge(platform, login));
      else this.#parts.alerts.setAll(`chat:${platform}:`, new Map());
    }
    if (!this.#started) this.#start();
    this.#review();
    await Promise.all(fresh.map((bridge) => bridge.start()));
  }

  async stop(): Promise<void> {
    const waiting = (): boolean => [...this.#bridges.keys()].some((platform) => this.#parts.outbox.waiting(platform));
    const { clock } = this.#parts;
    for (const deadline = clock.now() + LAST_WORDS_MS; waiting() && clock.now() < deadline; ) await clock.sleep(50);
    await Promise.all([...this.#bridges.values()].map((bridge) => bridge.stop()));
    this.#bridges.clear();
  }

  health(): Finding[] {
    const { config, telemetry } = this.#parts;
    const lines = [...this.#bridges].flatMap(([platform, bridge]) => {
      const { allow_from, dm_policy } = config[platform];
      const pairing = "Send the bot a direct message, then run `relaygent pair CODE`.";
      const how = dm_policy === "pairing" ? pairing : `Set ${platform}.allow_from.`;
      const nowhere = !defaultPlace(config, platform) && `Alerts have nowhere to go. Set ${platform}.default_channel.`;
      const text = allow_from.length ? nowhere : `No owner is let in yet. ${how}`;
      return [...bridge.health(), ...(text ? [{ name: TITLES[platform], level: "warn", text } as const] : [])];
    });
    return [...lines, ...telemetry.health()];
  }

  welcome(platform: Platform, user: string): void {
    const text = "You are paired. Write here to talk to the agent, or write `help`.";
    this.#parts.outbox.say({ platform, chat: `@${user}`, thread: "" }, text);
  }

  #addBridge(platform: Platform, login: Login): Bridge {
    const bridge = new Bridge(this.#parts, platform, login, {
      take: (message) => this.#intake.take(platform, message),
      press: (press) => onPress(this.#parts, platform, press),
      reaction: (reaction) => onReaction(this.#parts, platform, reaction),
    });
    this.#bridges.set(platform, bridge);
    return bridge;
  }

  /** Derives all that is due from what is stored. Keys in the outbox keep anything from going twice. */
  #review(): void {
    const parts = this.#parts;
    const { config, alerts, places } = parts;
    for (const platform of PLATFORMS) {
      places.open(platform, bridgedPlatforms(config).includes(platform) ? openChats(config, platform) : []);
    }
    this.#reviewThreads();
    sendAnswers(parts);
    closeQuestions(parts);
    askQuestions(parts);
    for (const alert of alerts.open()) sendAlert(parts, alert);
  }

  /** After any `spawn:` that is under way, which starts its thread where it was asked for. */
  #reviewThreads(): void {
    this.#intake.nextCommand(async () => reviewAgentThreads(this.#parts)).catch(this.#parts.report);
  }

  #start(): void {
    this.#started = true;
    this.#parts.outbox.on("added", (platform: Platform, lane: string) => this.#bridges.get(platform)?.wake(lane));
    this.#parts.changes.on("joined", () => this.#reviewThreads());
    followRelay(this.#parts);
    this.#intake.resume();
  }
}
