export interface Allowance {
  name: string;
  since: number;
  /** Undefined for one that never renews. */
  until?: number;
  dollars: number;
  /** Whose spending counts, if not everyone's. */
  agents?: string[];
  /** What a subscription's quota covers does not count. */
  billedOnly?: boolean;
  /** Why the agent is paused, if not because the money is spent. */
  reason?: string;
}
