import { randomUUID } from "node:crypto";
import { Endpoint } from "./transport/endpoint.js";
import type { Transport } from "./transport/transport.js";
import { byKey, type Count, type Id, type Key } from "./values.js";

export interface AddOptions {
  /** The default is 1. */
  by?: Count | undefined;
  /** For a counter with `once_per`. */
  user?: Id | undefined;
  /** Makes the add idempotent for ten minutes. By default the client makes an id for its own retries. */
  id?: Id | undefined;
}

export interface Flushed {
  readonly rows: number;
  readonly deferred: number;
  readonly dropped: number;
}

/** A counter of the config. It is cheap to make, and hotrow checks its name with each call. */
export class Counter {
  readonly #endpoint: Endpoint;

  constructor(transport: Transport, readonly name: string) {
    this.#endpoint = Endpoint.named(transport, "counters", name);
  }

  /**
   * Returns true if this call counted, and false if the `id` or the `user` had counted before.
   * After a lost reply it may return null: the `id` or the `user` has counted once, but perhaps in an earlier call.
   */
  async add(key: Key, options: AddOptions = {}): Promise<boolean | null> {
    if (typeof options !== "object") throw new TypeError("to add more than 1, write add(key, { by })");
    const fields = { ...options, key, id: options.id ?? randomUUID() };
    // Only this call's own attempts can have used an id that the client made. hotrow takes null as absent.
    const isUnique = (options.id ?? options.user ?? null) === null;
    const { body, repeated } = await this.#endpoint.call<{ counted: boolean }>("POST", "add", fields);
    if (body.counted || !repeated) return body.counted;
    return isUnique ? true : null;
  }

  /** The stored count plus the pending count of each key. The map has the very keys that were given. */
  async values<K extends Key>(keys: readonly K[], options?: { missing?: "skip" }): Promise<Map<K, Count>> {
    if (keys.length === 0) return new Map();
    type Answer = { values: { key: Key; value: Count }[] };
    const { values } = await this.#endpoint.get<Answer>("values", { ...options, keys });
    return byKey(keys, values, (row) => row.value);
  }

  /** Whether the user has counted for each key. */
  async marks<K extends Key>(user: Id, keys: readonly K[]): Promise<Map<K, boolean>> {
    if (keys.length === 0) return new Map();
    type Answer = { marks: { key: Key; marked: boolean }[] };
    const { marks } = await this.#endpoint.get<Answer>("marks", { user, keys });
    return byKey(keys, marks, (row) => row.marked);
  }

  /** Returns once every add that was acknowledged before this call is in SQL. */
  flush(): Promise<Flushed> {
    return this.#endpoint.post("flush");
  }
}
