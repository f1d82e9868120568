import type { Query } from "@tanstack/react-query";

// On a quiet cluster a change is read at once. On a busy one, each query settles at two reads a second.
const BURST = 8;
const STEADY_GAP_MS = 500;

interface Pace {
  outdated: boolean;
  reading: boolean;
  /** The earliest time for the next read. */
  due: number;
}

const paces = new WeakMap<Query, Pace>();

async function awaitTurn(pace: Pace): Promise<void> {
  const now = performance.now();
  pace.due = Math.max(pace.due, now - BURST * STEADY_GAP_MS) + STEADY_GAP_MS;
  if (pace.due > now) await new Promise((resolve) => setTimeout(resolve, pace.due - now));
}

/** Reads a query again. A read in flight is let finish: if each change cancelled it, a busy cluster would never show. */
export async function readAgain(query: Query): Promise<void> {
  const pace = paces.get(query) ?? { outdated: false, reading: false, due: -Infinity };
  paces.set(query, pace);
  pace.outdated = true;
  if (pace.reading) return;
  pace.reading = true;
  while (pace.outdated && query.isActive()) {
    await awaitTurn(pace);
    await query.promise?.catch(() => undefined);
    pace.outdated = false;
    await query.fetch().catch(() => undefined); // The query keeps the error, and its page shows it.
  }
  pace.reading = false;
}
