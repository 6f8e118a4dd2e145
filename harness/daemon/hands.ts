import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Finding } from "../engines/engine.ts";
import { RelayError } from "../lib/errors.ts";
import { standingOf } from "../relay/state.ts";
import { currentOf, savedTabs } from "../tools/browser/protocol.ts";
import { Hosted } from "../tools/hosted.ts";
import type { Mail } from "../tools/mail/mail.ts";
import { reportInterrupted, withdrawHeld } from "../tools/mail/outbox.ts";
import { CURSOR, MAIL_ALERT } from "../tools/mail/services.ts";
import { type Group, lackOf } from "../tools/needs.ts";
import type { Hands } from "../verbs/hands.ts";
import type { Context } from "../verbs/verb.ts";

const HELPERS = ["desktop", "browser"] as const;

export function openHands(context: Context): Hands {
  const { root, home, runners } = context;
  const isAtWork = (name: string): boolean => {
    const agent = runners.get(name)?.agent;
    return !!agent && ["working", "handing-off", "starting"].includes(standingOf(agent).state);
  };
  let watching: Mail | undefined;
  let recovered = false;
  const groups = {
    desktop: onDemand(context, "desktop", async () => {
      const { Desktop } = await import("../tools/desktop/desktop.ts");
      return new Desktop({ root, home, config: context.config, isAtWork });
    }),
    browser: onDemand(context, "browser", async () => {
      const { Browser } = await import("../tools/browser/browser.ts");
      return new Browser({ root, home, config: context.config, url: context.url });
    }),
    mail: onDemand(context, "mail", async () => {
      if (!recovered) reportInterrupted(context);
      recovered = true;
      watching = undefined;
      return (watching = await (await import("../tools/mail/mail.ts")).Mail.open(context));
    }),
  };
  context.changes.on("left", (agent) => {
    if (!context.config.browser.enabled) return;
    groups.browser
      .get()
      .then((browser) => browser.closeTabsOf(agent))
      .catch(context.report);
  });

  return {
    desktop: groups.desktop.get,
    browser: groups.browser.get,
    mail: groups.mail.get,
    async sync(): Promise<void> {
      const { config, db, alerts } = context;
      for (const group of Object.values(groups)) await group.dropIfChanged();
      if (!config.browser.enabled) await new Hosted(home, "browser").stop();
      if (!config.desktop.enabled || config.desktop.display === "real") await new Hosted(home, "desktop").stop();
      if (config.mail.enabled) await groups.mail.get();
      else {
        // What comes while mail is off is not new when it is on again.
        db.remember(CURSOR, undefined);
        alerts.clear(MAIL_ALERT);
        withdrawHeld(context);
      }
    },
    async stop(): Promise<void> {
      await Promise.all(Object.values(groups).map((group) => group.drop()));
      await Promise.all(HELPERS.map((name) => new Hosted(home, name).stop()));
    },
    health: (): Finding[] => [
      ...HELPERS.flatMap((name) => helperHealth(context, name)),
      ...mailHealth(context, watching),
    ],
    agenda(agent: string): string[] {
      if (!context.config.browser.enabled) return [];
      const tabs = savedTabs(join(home.run, "browser")).filter((tab) => tab.agent === agent);
      // No titles, since those are a stranger's words and the packet is trusted.
      return tabs.map((tab) => `Browser tab ${tab.id}${tab === currentOf(tabs) ? " (current)" : ""}: ${tab.url}`);
    },
  };
}

interface OnDemand<Part> {
  get(): Promise<Part>;
  drop(): Promise<void>;
  dropIfChanged(): Promise<void>;
}

/** Holds a group's code from its first use until its settings change. */
function onDemand<Part extends { close(): void }>(
  context: Context,
  group: Group,
  open: () => Promise<Part>,
): OnDemand<Part> {
  let held: { settings: string; part: Promise<Part> } | undefined;
  const settingsNow = (): string => JSON.stringify([context.config[group], context.config.daemon]);
  const drop = async (): Promise<void> => {
    const part = held?.part;
    held = undefined;
    (await part?.catch(() => undefined))?.close();
  };
  return {
    async get(): Promise<Part> {
      if (!context.config[group].enabled) {
        throw new RelayError(`${titled(group)} is off.`, `The owner turns it on with \`relaygent enable ${group}\`.`);
      }
      held ??= { settings: settingsNow(), part: open() };
      return held.part;
    },
    drop,
    dropIfChanged: async () => (held?.settings === settingsNow() ? undefined : drop()),
  };
}

function helperHealth({ config, home }: Context, group: (typeof HELPERS)[number]): Finding[] {
  if (!config[group].enabled) return [];
  const [name, lack] = [titled(group), lackOf(group, config)];
  if (lack) return [{ name, level: "fail", text: lack.text }];
  const isReal = group === "desktop" && (config.desktop.display === "real" || process.platform === "darwin");
  const started = existsSync(join(home.run, group, "ready")) ? "started" : "starts at its first use";
  return [{ name, level: "ok", text: isReal ? "on your own display" : started }];
}

function mailHealth({ config, daemon }: Context, mail: Mail | undefined): Finding[] {
  const { enabled, address, allow_from } = config.mail;
  if (!enabled || !daemon) return [];
  const problem = mail ? mail.arrivals.problem : "Not connected.";
  const wakes = allow_from.length ? "" : "; no mail wakes the agent, since mail.allow_from is empty";
  return [{ name: "Mail", level: problem ? "warn" : "ok", text: problem ?? `watching ${address}${wakes}` }];
}

function titled(group: Group): string {
  return group.replace(/^./, (letter) => letter.toUpperCase());
}
