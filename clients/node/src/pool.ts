import { NotClaimed } from "./errors.js";
import { Events } from "./events.js";
import { type Line, Reservation, type ReservationData, type ReservationState } from "./reservation.js";
import type { Connection, SqliteConnection } from "./sql/connection.js";
import { runInTransaction, runInTransactionSync, sessionOf } from "./sql/connection.js";
import { claim } from "./sql/statements.js";
import { Stock } from "./stock.js";
import { Endpoint } from "./transport/endpoint.js";
import type { Transport } from "./transport/transport.js";
import { byKey, type Count, type Id, type Key, toText } from "./values.js";

export interface Restock {
  id: Id;
  items: readonly { key: Key; quantity?: number }[];
}

export interface Restocked {
  readonly id: string;
  readonly items: readonly Line[];
  readonly replayed: boolean;
}

export interface Adjustment {
  id: Id;
  /** `count` is what a stocktake found, including the units on hold. `by` adds or removes units. */
  items: readonly ({ key: Key; count: Count } | { key: Key; by: Count })[];
  actor?: Id | undefined;
}

export interface Adjusted {
  readonly id: string;
  readonly items: readonly { key: Key; before: Count | null; after: Count | null; held: Count }[];
  readonly actor: string | null;
  readonly replayed: boolean;
}

/** It needs `user`, or the `state` "held". `key` goes with the latter. The times are those of the last change. */
export interface ReservationFilter {
  user?: Id | undefined;
  state?: ReservationState | undefined;
  key?: Key | undefined;
  since?: Date | undefined;
  until?: Date | undefined;
  /** How many reservations each request fetches. */
  pageSize?: number | undefined;
}

export interface LevelOptions {
  /** Leaves out the keys that have no row, in place of throwing UnknownKey. */
  missing?: "skip";
  /** For a pool whose `available` reads `:data`. */
  data?: unknown;
}

export type PoolEvents = {
  "reservation.held": ReservationData;
  "reservation.confirmed": ReservationData;
  "reservation.amended": ReservationData;
  "reservation.released": ReservationData;
  "reservation.expired": ReservationData;
  "reservation.refused": Readonly<Record<string, unknown>>;
  "stock.restocked": Restocked;
  "stock.adjusted": Adjusted;
};

/** A pool of the config. It is cheap to make, and hotrow checks its name with each call. */
export class Pool extends Stock<unknown> {
  readonly events: Events<PoolEvents>;
  readonly #endpoint: Endpoint;

  constructor(transport: Transport, readonly name: string) {
    const endpoint = Endpoint.named(transport, "stock", name);
    super(endpoint);
    this.#endpoint = endpoint;
    this.events = new Events(endpoint);
  }

  restock(restock: Restock): Promise<Restocked> {
    return this.#endpoint.post("restock", restock);
  }

  /** Enters a stocktake or a write-off. */
  adjust(adjustment: Adjustment): Promise<Adjusted> {
    return this.#endpoint.post("adjust", adjustment);
  }

  /** The available units of each key, or null for an unlimited row. The map has the very keys that were given. */
  async levels<K extends Key>(keys: readonly K[], options?: LevelOptions): Promise<Map<K, Count | null>> {
    if (keys.length === 0) return new Map();
    type Answer = { levels: { key: Key; available: Count | null }[] };
    const { levels } = await this.#endpoint.get<Answer>("levels", { ...options, keys });
    return byKey(keys, levels, (level) => level.available);
  }

  /** Lists reservations with the latest change first, and fetches each page when it is needed. */
  async *reservations({ pageSize, ...filter }: ReservationFilter): AsyncGenerator<Reservation, void> {
    type Page = { reservations: ReservationData[]; cursor: string | null };
    let cursor: string | null = null;
    do {
      const page: Page = await this.#endpoint.get("reservations", { ...filter, limit: pageSize, cursor });
      for (const data of page.reservations) yield new Reservation(this, data);
      cursor = page.cursor;
    } while (cursor !== null);
  }

  /**
   * Confirms a hold in the connection's open transaction, so that both commit or neither does.
   * For an order over several pools, always claim through the same pool.
   * @throws NotClaimed, after which the caller must roll back.
   */
  async claim(connection: Connection, id: Id): Promise<void> {
    const session = sessionOf(connection);
    const { tablePrefix } = await this.#endpoint.transport.connect();
    this.#requireClaimed(id, await runInTransaction(session, claim(tablePrefix, this.name, toText(id))));
  }

  /** `claim`, for a transaction function of better-sqlite3. The client must have made a call, or `connect()`. */
  claimSync(database: SqliteConnection, id: Id): void {
    const tablePrefix = this.#endpoint.transport.tablePrefixNow();
    this.#requireClaimed(id, runInTransactionSync(database, claim(tablePrefix, this.name, toText(id))));
  }

  #requireClaimed(id: Id, changedRows: number): void {
    if (changedRows === 1) return;
    throw new NotClaimed(`the pool ${this.name} has no open hold with the id ${JSON.stringify(toText(id))}`);
  }
}
