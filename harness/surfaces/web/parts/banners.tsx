import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { formatDuration } from "../../../lib/units.ts";
import { SignedOut } from "../api.ts";
import { useConnection, useSignal } from "../hooks.ts";

/** Says when the page is not live, and why. */
export function Banners(): VNode {
  const connection = useConnection();
  const [outage, setOutage] = useState<{ since: number; until?: number } | undefined>(undefined);
  const [failures, setFailures] = useState<Error[]>([]);
  useSignal(({ type }) => {
    if (type === "offline") setOutage((known) => (known && !known.until ? known : { since: Date.now() }));
    if (type === "online") setOutage((known) => known && { ...known, until: Date.now() });
    if (type === "failures") setFailures(connection.failures());
  });
  const trouble =
    failures.find((each) => each instanceof SignedOut)?.message ??
    (outage && !outage.until
      ? "Offline. This is the last known state; reconnecting…"
      : failures[0] && `This page is stale. ${failures[0].message}`);
  return (
    <div role="status" class="outage">
      {trouble && <p class="banner bad">{trouble}</p>}
      {!trouble && outage?.until && (
        <p class="banner">
          The page was offline for {formatDuration(Math.max(1000, outage.until - outage.since))} and has caught up.
          <button type="button" class="quiet" onClick={() => setOutage(undefined)}>
            Dismiss
          </button>
        </p>
      )}
    </div>
  );
}
