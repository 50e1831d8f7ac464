import { Endpoint } from "./transport/endpoint.js";
import type { Transport } from "./transport/transport.js";
import type { Id } from "./values.js";

export interface Allowance {
  readonly allowed: boolean;
  /** How many more would pass now. */
  readonly remaining: number;
  /** When the same call would pass. It is 0 if the call was allowed. */
  readonly retryAfterMs: number;
}

/** A rate limit of the config. It is cheap to make, and hotrow checks its name with each call. */
export class Limit {
  readonly #endpoint: Endpoint;

  constructor(transport: Transport, readonly name: string) {
    this.#endpoint = Endpoint.named(transport, "limits", name);
  }

  /** Takes `n` from the key's allowance, or nothing. After a lost reply it may take twice, which is safe. */
  take(key: Id, n = 1): Promise<Allowance> {
    return this.#endpoint.post("take", { key, n });
  }
}
