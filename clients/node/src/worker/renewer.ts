import { clearInterval, setInterval } from "node:timers";
import type { LeaseClock } from "../lease-clock.js";
import type { Endpoint } from "../transport/endpoint.js";

interface Renewed {
  readonly leaseMs: number;
  readonly lost: readonly string[];
}

/** Until when a worker may rely on a lease that began no earlier than `start`. A margin allows for drift. */
export function reliableUntil(start: number, leaseMs: number): number {
  return start + 0.9 * leaseMs;
}

/**
 * Renews all the runs of one worker in one call, four times in each lease.
 * A renewal does not wait for the one before, so one dead connection loses no lease.
 */
export class Renewer {
  /** The runs, by their handles. Those that are lost are not renewed. */
  readonly clocks = new Map<string, LeaseClock>();

  readonly #endpoint: Endpoint;
  #leaseMs = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  /** Starts renewing at the pace of this lease. A reload of hotrow's config can change the lease. */
  setLease(leaseMs: number): void {
    if (leaseMs === this.#leaseMs) return;
    this.#leaseMs = leaseMs;
    clearInterval(this.#timer);
    this.#timer = setInterval(() => void this.#renew(), leaseMs / 4);
  }

  /** Call it once `clocks` is empty. */
  stop(): void {
    clearInterval(this.#timer);
  }

  async #renew(): Promise<void> {
    const runs = [...this.clocks].filter(([, clock]) => !clock.lost.aborted);
    if (runs.length === 0) return;
    const fields = { handles: runs.map(([handle]) => handle) };
    const options = { alone: true, deadlineMs: this.#leaseMs / 2 };
    try {
      const { body, sentAt } = await this.#endpoint.call<Renewed>("POST", "renew", fields, options);
      if (this.clocks.size > 0) this.setLease(body.leaseMs);
      const lost = new Set(body.lost);
      for (const [handle, clock] of runs) {
        if (!lost.has(handle)) clock.renewUntil(reliableUntil(sentAt, body.leaseMs));
        else if (clock.held) clock.lose("it has timed out, or another worker has taken it over");
      }
    } catch (error) {
      for (const [, clock] of runs) clock.renewalError = error;
    }
  }
}
