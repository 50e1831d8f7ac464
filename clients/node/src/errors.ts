import type { Key, KeyPart } from "./values.js";

/** The base of every error that hotrow or the client reports. A wrong argument is a TypeError or a RangeError. */
export class HotrowError extends Error {
  constructor(message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = new.target.name;
  }
}

/** The write may have happened, or may still happen. Send it again with the same `id`. */
export class OutcomeUnknown extends HotrowError {
  constructor(readonly id: string | undefined, cause: Error) {
    const subject = id === undefined ? "the call" : `the call with the id ${JSON.stringify(id)}`;
    super(`the outcome of ${subject} is unknown: ${cause.message}`, { cause });
  }
}

/** What answers at a URL is not hotrow. */
export class WrongUrl extends HotrowError {}

/** The server is a hotrow that lacks routes which this client needs. */
export class ServerTooOld extends HotrowError {}

/** The call was made after `close()`, or was waiting at that time. */
export class ClientClosed extends HotrowError {}

/** The lease ended before its holder released it, so another holder may have had the lock. */
export class LockLost extends HotrowError {}

/** A worker's run has timed out or lost its lease, so another worker may have it. */
export class RunLost extends HotrowError {}

/** The lease is over, or a later holder has committed. Roll the transaction back. */
export class Fenced extends HotrowError {}

/** The reservation is unknown, or is no longer a hold. Roll the transaction back. */
export class NotClaimed extends HotrowError {}

/** An RFC 9457 problem from hotrow, decoded. Each code has further fields of its own. */
export interface Problem {
  readonly code: string;
  readonly status: number;
  readonly detail: string;
}

/** The call changed nothing. A code that this client does not know is a plain Refusal. */
export class Refusal extends HotrowError {
  declare readonly code: string;
  declare readonly status: number;
  declare readonly detail: string;

  constructor(problem: Problem, options?: ErrorOptions) {
    super(`${problem.code}: ${problem.detail}`, options);
    for (const [name, value] of Object.entries(problem) as [string, unknown][]) {
      if (name !== "type" && name !== "title" && !(name in this)) Object.assign(this, { [name]: value });
    }
  }
}

/** On the routes without a pool, a refusal names each row by its pool and its key. */
export interface PoolKey {
  readonly pool: string;
  readonly key: Key;
}

/** A line that asks for more than is available. It has `any` in place of `key` if the request did. */
export interface Shortage {
  readonly pool?: string;
  readonly key?: Key;
  readonly any?: Readonly<Record<string, KeyPart>>;
  readonly requested: number;
  readonly available: number;
}

/** A refusal that is caused by the rows in `keys`. */
export class RowRefusal extends Refusal {
  declare readonly keys: readonly (Key | PoolKey)[];
}

export class InvalidRequest extends Refusal {}
export class Unauthorized extends Refusal {}
export class Forbidden extends Refusal {}
export class NotAdmitted extends Refusal {}
export class NotFound extends Refusal {}
export class UnknownKey extends RowRefusal {}
export class LimitReached extends RowRefusal {}
export class NotOpen extends RowRefusal {}
export class Closed extends RowRefusal {}
export class Busy extends Refusal {}
export class NotHeld extends Refusal {}
export class Gone extends Refusal {}
export class TooLarge extends Refusal {}
export class IdReused extends Refusal {}
export class Rejected extends Refusal {}
export class Overloaded extends Refusal {}

export class SoldOut extends Refusal {
  declare readonly items: readonly Shortage[];
}

export class WrongState extends Refusal {
  /** The current state of the reservation, the task, or the workflow's row. */
  declare readonly state: string | null;
  /** In a workflow, the transition that led to that state. It is null if another program set the state. */
  declare readonly last?: { readonly action: string; readonly actor: string | null; readonly time: Date } | null;
  /** In a partial release, the rows that have fewer units than it asks for. */
  declare readonly keys?: readonly (Key | PoolKey)[];
}

export class Unavailable extends Refusal {
  /** True if hotrow waited in vain for a row that another transaction had locked. */
  declare readonly rowLocked?: boolean;
}
