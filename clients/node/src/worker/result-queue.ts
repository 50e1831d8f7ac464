import { setImmediate } from "node:timers/promises";
import { inspect } from "node:util";
import { RunLost } from "../errors.js";
import { now, sleep } from "../time.js";
import type { Endpoint } from "../transport/endpoint.js";
import { isOutage } from "../transport/failure.js";

// hotrow keeps this much of an error. A full request is then below its 1 MiB, even if JSON escapes every byte.
const MAX_ERROR_BYTES = 1000;
const MAX_RESULTS = 100;

const RETRY_PAUSE_MS = 100;

export interface Result {
  readonly handle: string;
  /** It is undefined for a success. */
  readonly error: string | undefined;
}

interface Entry {
  readonly result: Result;
  readonly giveUpAt: number;
  resolve(): void;
  reject(error: unknown): void;
}

/** What a handler threw, as valid Unicode of a length that hotrow keeps. */
export function describeFailure(thrown: unknown): string {
  return Buffer.from(thrown instanceof Error ? String(thrown) : inspect(thrown)).toString("utf8", 0, MAX_ERROR_BYTES);
}

/** Sends the results of one worker's runs. Those that end while a request is outstanding share the next request. */
export class ResultQueue {
  readonly #endpoint: Endpoint;
  /** An entry stays here while it is being sent. */
  readonly #entries = new Set<Entry>();

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  /** Returns once hotrow has recorded the result. During an outage it keeps trying for two leases. */
  send(result: Result, leaseMs: number): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#entries.add({ result, giveUpAt: now() + 2 * leaseMs, resolve, reject });
      if (this.#entries.size === 1) void this.#drain(leaseMs / 2);
    });
  }

  async #drain(deadlineMs: number): Promise<void> {
    await setImmediate();
    while (this.#entries.size > 0) {
      const entries = [...this.#entries].slice(0, MAX_RESULTS);
      const fields = { results: entries.map(({ result }) => result) };
      try {
        const { lost } = await this.#endpoint.post<{ lost: string[] }>("finish", fields, { alone: true, deadlineMs });
        for (const entry of entries) {
          this.#entries.delete(entry);
          if (lost.includes(entry.result.handle)) entry.reject(new RunLost("hotrow had already ended the run"));
          else entry.resolve();
        }
      } catch (error) {
        if (isOutage(error)) await sleep(RETRY_PAUSE_MS);
        const hopeless = isOutage(error) ? [...this.#entries].filter(({ giveUpAt }) => giveUpAt <= now()) : entries;
        for (const entry of hopeless) {
          this.#entries.delete(entry);
          entry.reject(error);
        }
      }
    }
  }
}
