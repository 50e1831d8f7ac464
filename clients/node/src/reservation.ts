import type { Id, Key, KeyPart } from "./values.js";

export type ReservationState = "held" | "confirmed" | "released" | "expired" | "refused";

/** A line of a request. It names one row by `key`, or asks for `any` rows that have these column values. */
export type OrderLine = ({ key: Key } | { any: Readonly<Record<string, KeyPart>> }) & {
  /** The default is 1. */
  quantity?: number;
  data?: unknown;
};

/** `L` is what a line needs besides: its `pool`, on the routes that have none. */
export interface Order<L = unknown> {
  /** Makes the order idempotent. */
  id: Id;
  items: readonly (OrderLine & L)[];
  user?: Id | undefined;
  /** Makes the reservation a hold, which expires unless it is confirmed in time. */
  holdMs?: number | undefined;
  /** The user's ticket, if a pool of the order has a waiting room. */
  ticket?: string | undefined;
  data?: unknown;
}

export interface Amendment<L = unknown> {
  /** The id of this change within the reservation. */
  change: Id;
  /** Each line gets this quantity. 0 removes the line, and a new key adds a line. */
  items: readonly (OrderLine & { quantity: number } & L)[];
  holdMs?: number | undefined;
  /** The default is "held", so that a late edit of a cart cannot reach a paid order. */
  expect?: "held" | "confirmed";
  /** An increase in a pool that has a waiting room needs the ticket of the reservation's user. */
  ticket?: string | undefined;
}

/** Limits a release to these units. */
export interface Part<L = unknown> {
  /** The id of this change within the reservation. */
  change: Id;
  items: readonly ({ key: Key; quantity?: number } & L)[];
}

export interface Line {
  /** Only the routes without a pool give it. */
  readonly pool?: string;
  readonly key: Key;
  readonly quantity: number;
  /** The columns that the pool's `include` names. */
  readonly row?: Readonly<Record<string, unknown>>;
  readonly data?: unknown;
}

export interface Change {
  readonly change: string;
  readonly time: Date;
  /** Each quantity is what the line gained, and is negative for units that came back. */
  readonly items: readonly Line[];
}

/** The calls that a reservation passes on to the pool, or the stock, from which it came. */
export interface ReservationCalls<L> {
  confirm(id: Id): Promise<Reservation<L>>;
  extend(id: Id, holdMs: number): Promise<Reservation<L>>;
  amend(id: Id, amendment: Amendment<L>): Promise<Reservation<L>>;
  cancel(id: Id, part?: Part<L>): Promise<Reservation<L>>;
  refund(id: Id, part?: Part<L>): Promise<Reservation<L>>;
}

/** A reservation's fields without its methods, as an event has them. */
export type ReservationData = Omit<Reservation, keyof ReservationCalls<unknown>>;

/** A reservation as it was at one moment. Each method returns a new Reservation. */
export class Reservation<L = unknown> {
  declare readonly id: string;
  declare readonly state: ReservationState;
  declare readonly items: readonly Line[];
  declare readonly user: string | null;
  declare readonly expiresAt: Date | null;
  declare readonly data: unknown;
  declare readonly createdAt: Date | null;
  declare readonly confirmedAt: Date | null;
  declare readonly releasedAt: Date | null;
  declare readonly changes: readonly Change[];
  /** Whether an earlier request did the work. That request may be an earlier attempt of the same call. */
  declare readonly replayed: boolean;

  readonly #calls: ReservationCalls<L>;

  constructor(calls: ReservationCalls<L>, data: ReservationData) {
    this.#calls = calls;
    Object.assign(this, data);
  }

  confirm(): Promise<Reservation<L>> {
    return this.#calls.confirm(this.id);
  }

  extend(holdMs: number): Promise<Reservation<L>> {
    return this.#calls.extend(this.id, holdMs);
  }

  amend(amendment: Amendment<L>): Promise<Reservation<L>> {
    return this.#calls.amend(this.id, amendment);
  }

  /** Gives up a hold. It never touches a confirmed reservation. */
  cancel(part?: Part<L>): Promise<Reservation<L>> {
    return this.#calls.cancel(this.id, part);
  }

  /** Takes back what was confirmed. It never touches a hold. */
  refund(part?: Part<L>): Promise<Reservation<L>> {
    return this.#calls.refund(this.id, part);
  }
}
