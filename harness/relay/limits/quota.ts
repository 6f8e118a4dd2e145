import type { QuotaWindow } from "../../engines/engine.ts";
import { formatTime, parsePercent } from "../../lib/units.ts";
import { updateGeneration } from "../record/generations.ts";
import { quotaOf } from "../record/spending.ts";
import type { Services } from "../services.ts";
import type { RunnerWith } from "../session/live.ts";
import { originOf } from "../session/live.ts";

const QUOTA_ALERTS = { "5-hour": [80, 95], weekly: [80, 90, 95] } as const;

/** Takes new figures for the subscription's quota: alerts at each mark, and pauses at the owner's share. */
export function checkQuota(runner: RunnerWith<"db" | "config" | "alerts">, reported: QuotaWindow[]): void {
  const { db, config } = runner.services;
  if (reported.length) updateGeneration(db, originOf(runner.agent), { onQuota: 1 });
  const windows = new Map([...quotaOf(db), ...reported].map((window) => [window.name, window]));
  db.remember("quota", [...windows.values()]);
  alertOnQuota(runner.services);
  const over = quotaOf(db).filter(({ percent }) => percent >= parsePercent(config.budget.quota));
  for (const { name, percent, resetsAt } of over.sort((a, b) => a.resetsAt - b.resetsAt)) {
    const period = `${Math.round(resetsAt / 600_000)} ${config.budget.quota}`;
    const reason = `${Math.round(percent)}% of the ${name} quota is used, and the rest is kept for you`;
    runner.dispatch({ type: "quota-reached", quota: name, period, reason, until: resetsAt });
  }
}

/** Each mark is one alert, open until its window resets. */
export function alertOnQuota(services: Pick<Services, "db" | "alerts">): void {
  const passed = quotaOf(services.db).flatMap(({ name, percent, resetsAt }) =>
    QUOTA_ALERTS[name]
      .filter((mark) => percent >= mark)
      .map(
        (mark) =>
          [`${name}:${mark}`, `${mark}% of the ${name} quota is used; it resets ${formatTime(resetsAt)}.`] as const,
      ),
  );
  services.alerts.setAll("quota:", new Map(passed));
}
