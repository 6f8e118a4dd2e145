import { existsSync } from "node:fs";
import { join } from "node:path";
import { RelayError } from "../lib/errors.ts";
import type { Browser } from "./browser/browser.ts";
import { currentOf, savedTabs } from "./browser/protocol.ts";
import type { Desktop } from "./desktop/desktop.ts";
import { Hosted } from "./hosted.ts";
import type { Mail } from "./mail/mail.ts";
import { reportInterrupted, withdrawHeld } from "./mail/outbox.ts";
import { CURSOR, MAIL_ALERT, type MailServices } from "./mail/services.ts";
import { GROUPS, type Group, lackOf } from "./needs.ts";

const HOSTED = ["desktop", "browser"] as const;

/** `daemon` is undefined where none runs. */
type HandsServices = MailServices & { root: string; url: string; daemon?: object };
type Health = { name: string; level: "ok" | "warn" | "fail"; text: string };

/** The desktop, the browser and mail. Each is loaded at its first use, and held until its settings change. */
export class Hands {
  readonly #services: HandsServices;
  readonly #isAtWork: (agent: string) => boolean;
  readonly #loaded = new Map<Group, { settings: string; tool: Promise<{ close(): void }> }>();
  #watching: Mail | undefined;
  #hasRecovered = false;

  constructor(services: HandsServices, isAtWork: (agent: string) => boolean) {
    this.#services = services;
    this.#isAtWork = isAtWork;
  }

  desktop(): Promise<Desktop> {
    const { root, home, config } = this.#services;
    const options = { root, home, config, isAtWork: this.#isAtWork };
    return this.#load("desktop", async () => new (await import("./desktop/desktop.ts")).Desktop(options));
  }

  browser(): Promise<Browser> {
    const { root, home, config, url } = this.#services;
    const options = { root, home, config, url };
    return this.#load("browser", async () => new (await import("./browser/browser.ts")).Browser(options));
  }

  mail(): Promise<Mail> {
    return this.#load("mail", async () => {
      if (!this.#hasRecovered) reportInterrupted(this.#services);
      this.#hasRecovered = true;
      this.#watching = undefined;
      return (this.#watching = await (await import("./mail/mail.ts")).Mail.open(this.#services));
    });
  }

  async closeTabsOf(agent: string): Promise<void> {
    if (this.#services.config.browser.enabled) await (await this.browser()).closeTabsOf(agent);
  }

  async sync(): Promise<void> {
    const { home, config, db, alerts } = this.#services;
    for (const [group, { settings }] of this.#loaded) {
      if (settings !== this.#settingsOf(group)) await this.#close(group);
    }
    if (!config.browser.enabled) await new Hosted(home, "browser").stop();
    if (!config.desktop.enabled || config.desktop.display === "real") await new Hosted(home, "desktop").stop();
    if (config.mail.enabled) await this.mail();
    else {
      // What comes while mail is off is not new when it is on again.
      db.remember(CURSOR, undefined);
      alerts.clear(MAIL_ALERT);
      withdrawHeld(this.#services);
    }
  }

  async stop(): Promise<void> {
    await Promise.all(GROUPS.map((group) => this.#close(group)));
    await Promise.all(HOSTED.map((name) => new Hosted(this.#services.home, name).stop()));
  }

  health(): Health[] {
    return [...HOSTED.flatMap((name) => hostedHealth(this.#services, name)), ...this.#mailHealth()];
  }

  agenda(agent: string): string[] {
    const { home, config } = this.#services;
    if (!config.browser.enabled) return [];
    const tabs = savedTabs(join(home.run, "browser")).filter((tab) => tab.agent === agent);
    // No titles, since those are a stranger's words and the packet is trusted.
    return tabs.map((tab) => `Browser tab ${tab.id}${tab === currentOf(tabs) ? " (current)" : ""}: ${tab.url}`);
  }

  async #load<Tool extends { close(): void }>(group: Group, open: () => Promise<Tool>): Promise<Tool> {
    if (!this.#services.config[group].enabled) {
      throw new RelayError(`${titled(group)} is off.`, `The owner turns it on with \`relaygent enable ${group}\`.`);
    }
    if (!this.#loaded.has(group)) this.#loaded.set(group, { settings: this.#settingsOf(group), tool: open() });
    return this.#loaded.get(group)?.tool as Promise<Tool>;
  }

  async #close(group: Group): Promise<void> {
    const tool = this.#loaded.get(group)?.tool;
    this.#loaded.delete(group);
    // One that did not open has told its caller, and has nothing to close.
    (await tool?.catch(() => undefined))?.close();
  }

  #settingsOf(group: Group): string {
    const { config } = this.#services;
    return JSON.stringify([config[group], config.daemon, group === "browser" && config.agent.sandbox]);
  }

  #mailHealth(): Health[] {
    const { enabled, address, allow_from } = this.#services.config.mail;
    if (!enabled || !this.#services.daemon) return [];
    const problem = this.#watching ? this.#watching.arrivals.problem : "Not connected.";
    const wakes = allow_from.length ? "" : "; no mail wakes the agent, since mail.allow_from is empty";
    return [{ name: "Mail", level: problem ? "warn" : "ok", text: problem ?? `watching ${address}${wakes}` }];
  }
}

function hostedHealth({ config, home }: Pick<MailServices, "config" | "home">, group: Group): Health[] {
  if (!config[group].enabled) return [];
  const [name, lack] = [titled(group), lackOf(group, config)];
  if (lack) return [{ name, level: "fail", text: lack.text }];
  const isReal = group === "desktop" && (config.desktop.display === "real" || process.platform === "darwin");
  const started = existsSync(join(home.run, group, "ready")) ? "started" : "starts at its first use";
  return [{ name, level: "ok", text: isReal ? "on your own display" : started }];
}

function titled(group: Group): string {
  return group.replace(/^./, (letter) => letter.toUpperCase());
}
