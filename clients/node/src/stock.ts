import { type Refusal, WrongState } from "./errors.js";
import {
  type Amendment,
  type Order,
  type Part,
  Reservation,
  type ReservationCalls,
  type ReservationData,
} from "./reservation.js";
import type { Call } from "./transport/call.js";
import type { Endpoint } from "./transport/endpoint.js";
import type { Id } from "./values.js";

/** What each line needs in an order over several pools. */
export interface InPool {
  pool: string;
}

/** The calls on reservations, either of one pool or over several pools. */
export class Stock<L = InPool> implements ReservationCalls<L> {
  readonly #endpoint: Endpoint;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  /** Takes every line of the order, or none. */
  reserve(order: Order<L>): Promise<Reservation<L>> {
    return this.#write("reserve", order, isFinalForReserve);
  }

  /** Turns a hold into a sale. */
  confirm(id: Id): Promise<Reservation<L>> {
    return this.#write("confirm", { id });
  }

  /** Makes a hold expire `holdMs` from now. */
  extend(id: Id, holdMs: number): Promise<Reservation<L>> {
    return this.#write("extend", { id, holdMs });
  }

  /** Changes the quantities of some lines, and leaves the other lines. */
  amend(id: Id, amendment: Amendment<L>): Promise<Reservation<L>> {
    return this.#write("amend", { ...amendment, id });
  }

  /** Gives up a hold, or a part of it. It never touches a confirmed reservation. */
  cancel(id: Id, part?: Part<L>): Promise<Reservation<L>> {
    return this.#release(id, part, "held");
  }

  /** Takes back what was confirmed, or a part of it. It never touches a hold. */
  refund(id: Id, part?: Part<L>): Promise<Reservation<L>> {
    return this.#release(id, part, "confirmed");
  }

  /** Returns the units, whether they are held or confirmed. For an unknown id, it prevents a late `reserve`. */
  release(id: Id, part?: Part<L>): Promise<Reservation<L>> {
    return this.#release(id, part);
  }

  async reservation(id: Id): Promise<Reservation<L>> {
    return new Reservation(this, await this.#endpoint.get<ReservationData>("reservation", { id }));
  }

  async #release(id: Id, part: Part<L> | undefined, expect?: string): Promise<Reservation<L>> {
    // hotrow takes a null field as absent, so a part without its fields would release everything.
    if (part !== undefined && !Array.isArray(part.items)) throw new TypeError("a partial release needs items");
    return this.#write("release", { ...part, id, expect });
  }

  async #write(action: string, fields: object, isFinal?: Call["isFinal"]): Promise<Reservation<L>> {
    const route = firstPoolRoute(fields) ?? this.#endpoint.route;
    const { body } = await this.#endpoint.call<ReservationData>("POST", action, fields, { route, isFinal });
    return new Reservation(this, body);
  }
}

/** An order over several pools goes to the instance of the first of them, in sorted order. */
function firstPoolRoute({ items }: { items?: readonly Partial<InPool>[] }): string | undefined {
  if (!Array.isArray(items)) return undefined;
  const [first] = items.flatMap(({ pool }: Partial<InPool>) => pool ?? []).sort();
  return first && `stock/${first}`;
}

// The reservation has ended, so no attempt with its id can take stock any more.
function isFinalForReserve(refusal: Refusal): boolean {
  return refusal instanceof WrongState;
}
