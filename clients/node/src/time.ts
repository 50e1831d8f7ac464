// The timers come from Node's modules, so a test's fake global timers do not stop the client.
import { performance } from "node:perf_hooks";
import { setTimeout } from "node:timers";
import { setTimeout as delay } from "node:timers/promises";

// Node runs a longer timer at once.
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Milliseconds on the monotonic clock. */
export function now(): number {
  return performance.now();
}

export function startTimer(ms: number, callback: () => void): NodeJS.Timeout {
  return setTimeout(callback, Math.min(Math.max(Math.ceil(ms), 1), MAX_TIMER_MS));
}

/** Returns early, and without an error, if the signal aborts. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  await delay(Math.max(ms, 1), undefined, { signal }).catch(() => undefined);
}
