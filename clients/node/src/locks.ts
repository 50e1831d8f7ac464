import { randomUUID } from "node:crypto";
import { Busy } from "./errors.js";
import { type Grant, Lease } from "./lease.js";
import { Endpoint } from "./transport/endpoint.js";
import type { Transport } from "./transport/transport.js";

export type LockMode = "exclusive" | "shared";

export interface LockOptions {
  /** The default is "exclusive". */
  mode?: LockMode | undefined;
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
  readonly holders: number;
  readonly waiters: number;
  readonly expiresInMs: number | null;
}

export async function acquire(transport: Transport, name: string, options: LockOptions): Promise<Lease> {
  const { waitMs = 0, leaseMs = 30_000, signal, ...rest } = options;
  if (!(Number.isSafeInteger(waitMs) && waitMs >= 0)) throw new RangeError("waitMs must be an integer of 0 or more");
  signal?.throwIfAborted();
  const endpoint = endpointOf(transport, name);
  const fields = { ...rest, name, leaseMs, id: randomUUID() };
  // Busy is the truth even if an earlier attempt is granted later: nobody renews that grant, so it expires.
  const isFinal = (refusal: unknown) => refusal instanceof Busy;
  const waiting = waitMs > 0 && { waitMs, signal };
  // hotrow withdraws a grant whose connection has closed, but a batch's connection stays open for the other calls.
  const grant = await endpoint.call<Grant>("POST", "acquire", fields, { alone: true, isFinal, ...waiting });
  return new Lease(endpoint, { name, leaseMs, exclusive: rest.mode !== "shared" }, grant);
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

function endpointOf(transport: Transport, name: string): Endpoint {
  return new Endpoint(transport, `locks/${name}`, "/v1/locks");
}
