import { randomUUID } from "node:crypto";
import { type Grant, Lease } from "./lease.js";
import { Endpoint } from "./transport/endpoint.js";
import type { Transport } from "./transport/transport.js";

export type LockMode = "exclusive" | "shared";

/** One name, or up to 100 names, which are taken all together or not at all. */
export type LockName = string | readonly string[];

export interface LockOptions {
  /** The default is "exclusive". */
  mode?: LockMode | undefined;
  /** Makes the lock a semaphore, which this many may hold at once. All its holders must give the same number. */
  permits?: number | undefined;
  /** How long to wait for the lock before throwing Busy. The default is 0. */
  waitMs?: number | undefined;
  /** How long the lock outlives a holder that has died. The default is 30,000. */
  leaseMs?: number | undefined;
  /** Ends the wait, and leaves the queue. The call then throws the signal's reason. */
  signal?: AbortSignal | undefined;
}

export interface LockStatus {
  /** It is null if the lock is free. */
  readonly mode: LockMode | null;
  /** Only a semaphore that is held has it. */
  readonly permits?: number;
  readonly holders: number;
  readonly waiters: number;
  readonly expiresInMs: number | null;
}

export async function acquire(transport: Transport, name: LockName, options: LockOptions): Promise<Lease> {
  const { waitMs = 0, leaseMs = 30_000, signal, ...rest } = options;
  if (!(Number.isSafeInteger(waitMs) && waitMs >= 0)) throw new RangeError("waitMs must be an integer of 0 or more");
  signal?.throwIfAborted();
  const names = sortedNames(name);
  const endpoint = endpointOf(transport, names[0]);
  const fields = { ...rest, ...(typeof name === "string" ? { name } : { names }), leaseMs, id: randomUUID() };
  const waiting = waitMs > 0 && { waitMs, signal };
  // hotrow withdraws a grant whose connection has closed, but a batch's connection stays open for the other calls.
  const grant = await endpoint.call<Grant>("POST", "acquire", fields, { alone: true, ...waiting });
  const exclusive = rest.mode !== "shared" && (rest.permits ?? 1) === 1;
  return new Lease(endpoint, { names, leaseMs, exclusive }, grant);
}

/** Runs `body` under the lease, and then releases it. An error of `body` takes precedence over LockLost. */
export async function runUnder<T>(lease: Lease, body: (lease: Lease) => T | Promise<T>): Promise<T> {
  let result: T;
  try {
    if (!lease.held) lease.signal.throwIfAborted();
    result = await body(lease);
  } catch (error) {
    await lease.release().catch(() => undefined);
    throw error;
  }
  await lease.release();
  return result;
}

export function lockStatus(transport: Transport, name: string): Promise<LockStatus> {
  return endpointOf(transport, name).get("", { name });
}

function sortedNames(name: LockName): [string, ...string[]] {
  const names = [...new Set([name].flat())];
  if (names.length === 0 || names.some((each) => typeof each !== "string")) {
    throw new TypeError("a lock needs a name, or an array of names");
  }
  return names.sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b))) as [string, ...string[]];
}

function endpointOf(transport: Transport, name: string): Endpoint {
  return new Endpoint(transport, `locks/${name}`, "/v1/locks");
}
