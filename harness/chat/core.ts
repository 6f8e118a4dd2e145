import { bridgedPlatforms, loginOf, PLATFORMS, type Platform, TITLES } from "../config/chat.ts";
import type { Finding } from "../engines/engine.ts";
import { RelayError } from "../lib/errors.ts";
import { Telemetry } from "../telemetry/telemetry.ts";
import type { ChatCore } from "../verbs/chat.ts";
import type { Context } from "../verbs/verb.ts";
import { defaultPlace, openChats } from "./access.ts";
import { sendAnswers } from "./answers.ts";
import { Bridge } from "./bridge.ts";
import { REAL_CLOCK } from "./clock.ts";
import { followRelay } from "./follow.ts";
import type { Hub } from "./hub.ts";
import { Intake } from "./intake.ts";
import { Ledger } from "./ledger.ts";
import { renderer } from "./markdown/render.ts";
import { sendAlert } from "./notices.ts";
import { Outbox } from "./outbox.ts";
import { Places } from "./places.ts";
import { askQuestions, closeQuestions } from "./questions.ts";
import { reviewSeats } from "./seats.ts";
import { Tools } from "./tools.ts";

const LAST_WORDS_MS = 2000;

/** All the bridges of a home, kept in step with the settings. */
export class Core implements ChatCore {
  readonly tools: Tools;
  readonly #hub: Hub;
  readonly #intake: Intake;
  readonly #bridges = new Map<Platform, Bridge>();
  #started = false;

  constructor(context: Context, reportView: Hub["reportView"], clock = REAL_CLOCK) {
    this.#hub = {
      context,
      reportView,
      clock,
      ledger: new Ledger(context.db),
      places: new Places(context.db),
      outbox: new Outbox(context.db, context.secrets),
      telemetry: new Telemetry(context),
      render: renderer(),
      platforms: () => bridgedPlatforms(context.config),
      adapter: async (platform) => {
        const bridge = this.#bridges.get(platform);
        if (bridge) return bridge.adapter();
        throw new RelayError(`${TITLES[platform]} is not connected.`);
      },
    };
    this.#intake = new Intake(this.#hub);
    this.tools = new Tools(this.#hub);
  }

  /** Who is let in is read from the settings for each message, so only a new login needs a new connection. */
  async sync(): Promise<void> {
    const { context } = this.#hub;
    const fresh: Bridge[] = [];
    for (const platform of PLATFORMS) {
      const login = loginOf(context.config, platform);
      if (JSON.stringify(login) === JSON.stringify(this.#bridges.get(platform)?.login)) continue;
      await this.#bridges.get(platform)?.stop();
      this.#bridges.delete(platform);
      const bridge = login.bot_token && new Bridge(this.#hub, this.#intake, platform, login);
      if (!bridge) context.alerts.setAll(`chat:${platform}:`, new Map());
      else {
        this.#bridges.set(platform, bridge);
        fresh.push(bridge);
      }
    }
    if (!this.#started) this.#start();
    this.#review();
    await Promise.all(fresh.map((bridge) => bridge.start()));
  }

  async stop(): Promise<void> {
    const waiting = (): boolean => [...this.#bridges.keys()].some((platform) => this.#hub.outbox.waiting(platform));
    const { clock } = this.#hub;
    for (const deadline = clock.now() + LAST_WORDS_MS; waiting() && clock.now() < deadline; ) await clock.sleep(50);
    await Promise.all([...this.#bridges.values()].map((bridge) => bridge.stop()));
    this.#bridges.clear();
  }

  health(): Finding[] {
    const { context, telemetry } = this.#hub;
    const lines = [...this.#bridges].flatMap(([platform, bridge]) => {
      const { allow_from, dm_policy } = context.config[platform];
      const how =
        dm_policy === "pairing"
          ? "Send the bot a direct message, then run `relaygent pair CODE`."
          : `Set ${platform}.allow_from.`;
      const nowhere =
        !defaultPlace(context.config, platform) && `Alerts have nowhere to go. Set ${platform}.default_channel.`;
      const text = allow_from.length ? nowhere : `No owner is let in yet. ${how}`;
      return [...bridge.health(), ...(text ? [{ name: TITLES[platform], level: "warn", text } as const] : [])];
    });
    return [...lines, ...telemetry.health()];
  }

  welcome(platform: Platform, user: string): void {
    const text = "You are paired. Write here to talk to the agent, or write `help`.";
    this.#hub.outbox.say({ platform, chat: `@${user}`, thread: "" }, text);
  }

  /** Derives all that is due from what is stored. Keys in the outbox keep anything from going twice. */
  #review(): void {
    const hub = this.#hub;
    const { context, places } = hub;
    for (const platform of PLATFORMS) {
      places.open(platform, hub.platforms().includes(platform) ? openChats(context.config, platform) : []);
    }
    this.#seat();
    sendAnswers(hub);
    closeQuestions(hub);
    askQuestions(hub);
    for (const alert of context.alerts.open()) sendAlert(hub, alert);
  }

  /** After any `spawn:` that is under way, which seats its agent where it was asked for. */
  #seat(): void {
    this.#intake.nextCommand(async () => reviewSeats(this.#hub)).catch(this.#hub.context.report);
  }

  #start(): void {
    this.#started = true;
    this.#hub.outbox.on("added", (platform: Platform, lane: string) => this.#bridges.get(platform)?.wake(lane));
    followRelay(this.#hub, () => this.#seat());
    this.#intake.resume();
  }
}
