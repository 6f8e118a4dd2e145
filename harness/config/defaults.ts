/** What may be spent in a day outside a subscription's quota, while `budget.daily` is not set. */
export const DEFAULT_DAILY_DOLLARS = 100;
