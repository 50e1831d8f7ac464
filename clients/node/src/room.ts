import { Endpoint } from "./transport/endpoint.js";
import type { Transport } from "./transport/transport.js";
import type { Id } from "./values.js";

export interface Waiting {
  readonly state: "waiting";
  /** It counts from 1. Before the room opens, it is the number of people who wait. */
  readonly position: number;
  /** An estimate of the time until admission. */
  readonly waitMs: number;
  /** When to join again. A user who stops polling loses the place. */
  readonly pollMs: number;
}

export interface Admitted {
  readonly state: "admitted";
  /** Pass it with this user's orders. It is a credential, so keep it out of logs. */
  readonly ticket: string;
  readonly expiresAt: Date;
}

export type Place = Waiting | Admitted;

export interface RoomStatus {
  readonly waiting: number;
  readonly inside: number;
}

/** A waiting room of the config. It is cheap to make, and hotrow checks its name with each call. */
export class Room {
  readonly #endpoint: Endpoint;

  constructor(transport: Transport, readonly name: string) {
    this.#endpoint = Endpoint.named(transport, "rooms", name);
  }

  /** Takes a place in the queue, and does not wait. Joining again is the poll, and keeps the place. */
  join(user: Id): Promise<Place> {
    return this.#endpoint.post("join", { user });
  }

  /** Gives the user's place to the next person. A ticket stays good until it expires. */
  async leave(user: Id): Promise<void> {
    await this.#endpoint.post("leave", { user });
  }

  status(): Promise<RoomStatus> {
    return this.#endpoint.get("");
  }
}
