import type { QuotaWindow } from "../../engines/engine.ts";
import { formatTime, parsePercent } from "../../lib/units.ts";
import type { Services } from "../services.ts";
import type { Host } from "../session/live.ts";
import { isFirstTime } from "./budget.ts";

const QUOTA_ALERTS = { "5-hour": [80, 95], weekly: [80, 90, 95] } as const;

export function quotaOf({ db }: Services): QuotaWindow[] {
  return (db.recall<QuotaWindow[]>("quota") ?? []).filter(({ resetsAt }) => resetsAt > Date.now());
}

/** Takes new figures for the subscription's quota: alerts at each mark, and pauses at the owner's share. */
export function checkQuota(host: Host, reported: QuotaWindow[]): void {
  const { db, config } = host.services;
  const windows = new Map([...quotaOf(host.services), ...reported].map((window) => [window.name, window]));
  db.remember("quota", [...windows.values()]);
  alertOnQuota(host.services);
  const over = quotaOf(host.services).filter(({ percent }) => percent >= parsePercent(config.budget.quota));
  for (const { name, percent, resetsAt } of over.sort((a, b) => a.resetsAt - b.resetsAt)) {
    if (!isFirstTime(host, `${name} quota`, `${Math.round(resetsAt / 600_000)} ${config.budget.quota}`)) continue;
    const reason = `${Math.round(percent)}% of the ${name} quota is used, and the rest is kept for you`;
    host.dispatch({ type: "pause", pause: { by: "guard", reason, until: resetsAt, forQuota: true } });
  }
}

/** Each mark is one alert, open until its window resets. */
export function alertOnQuota(services: Services): void {
  const passed = quotaOf(services).flatMap(({ name, percent, resetsAt }) =>
    QUOTA_ALERTS[name]
      .filter((mark) => percent >= mark)
      .map(
        (mark) =>
          [`${name}:${mark}`, `${mark}% of the ${name} quota is used; it resets ${formatTime(resetsAt)}.`] as const,
      ),
  );
  services.alerts.setAll("quota:", new Map(passed));
}
