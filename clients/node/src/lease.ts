import { Fenced, HotrowError, LockLost, NotHeld } from "./errors.js";
import { LeaseClock } from "./lease-clock.js";
import type { Connection, SqliteConnection, Statement } from "./sql/connection.js";
import { isNullViolation, runInTransaction, runInTransactionSync, sessionOf } from "./sql/connection.js";
import { fence } from "./sql/statements.js";
import { sleep } from "./time.js";
import type { Reply } from "./transport/call.js";
import type { Endpoint } from "./transport/endpoint.js";

const MAX_RENEWAL_PAUSE_MS = 10_000;
const MAX_RENEWAL_DEADLINE_MS = 5000;
const MIN_RELEASE_DEADLINE_MS = 1000;

/** What was asked for. */
export interface LockTerms {
  /** They are in the order of their UTF-8 bytes, in which every client fences them, so that no two deadlock. */
  readonly names: readonly string[];
  readonly leaseMs: number;
  /** Whether no other holder can overlap with this one. */
  readonly exclusive: boolean;
}

export interface Grant {
  readonly handle: string;
  /** A request with `names` gets `tokens` in place of `token`. */
  readonly token?: number;
  readonly tokens?: Readonly<Record<string, number>>;
  readonly expiresInMs: number;
  readonly waitedMs: number;
}

/** Until when the holder may rely on a grant, on its own clock. A margin allows for drift and for a late timer. */
export function reliableUntil({ body, sentAt }: Reply<Grant>, leaseMs: number): number {
  const marginMs = Math.min(leaseMs / 10, 100 + leaseMs / 100);
  return sentAt + body.waitedMs + body.expiresInMs - marginMs;
}

/** A granted lock. It is renewed in the background, and keeps the process alive, until it is released or lost. */
export class Lease implements AsyncDisposable {
  /** The fencing token of each name, which is higher than that of every earlier grant of the name. */
  readonly tokens: ReadonlyMap<string, number>;

  readonly #endpoint: Endpoint;
  readonly #handle: string;
  readonly #terms: LockTerms;
  readonly #clock: LeaseClock;
  #released: Promise<void> | undefined;

  constructor(endpoint: Endpoint, terms: LockTerms, grant: Reply<Grant>) {
    const { handle, token, tokens } = grant.body;
    this.tokens = new Map(terms.names.map((name) => [name, (token ?? tokens?.[name]) as number]));
    this.#endpoint = endpoint;
    this.#handle = handle;
    this.#terms = terms;
    this.#clock = new LeaseClock(endpoint.transport.closing, reliableUntil(grant, terms.leaseMs), (reason, options) => {
      return new LockLost(`${this.#subject} was lost: ${reason}`, options);
    });
    void this.#keepRenewing();
  }

  /** The fencing token of a lock that has one name. */
  get token(): number {
    const [token, ...others] = this.tokens.values();
    if (others.length > 0) throw new TypeError(`${this.#subject} has a token for each name, in \`tokens\``);
    return token as number;
  }

  /** Aborts with a LockLost when the lease is lost. Pass it to the work that the lock protects. */
  get signal(): AbortSignal {
    return this.#clock.lost;
  }

  /** It reads the clock, so unlike `signal` it is right even just after the event loop was blocked. */
  get held(): boolean {
    return this.#clock.held;
  }

  /**
   * Makes sure that no later holder of any name has committed. Call it first in the connection's transaction.
   * @throws Fenced, after which the caller must roll back.
   */
  async fence(connection: Connection): Promise<void> {
    const session = sessionOf(connection);
    try {
      for (const statement of this.#fenceStatements()) await runInTransaction(session, statement);
    } catch (error) {
      throw this.#toFenced(error);
    }
  }

  /** `fence`, for a transaction function of better-sqlite3. */
  fenceSync(database: SqliteConnection): void {
    try {
      for (const statement of this.#fenceStatements()) runInTransactionSync(database, statement);
    } catch (error) {
      throw this.#toFenced(error);
    }
  }

  /**
   * Releases the lock. If hotrow cannot be reached, the lease expires by itself, and only `onError` is told.
   * @throws LockLost if the lease was lost before this call.
   */
  release(): Promise<void> {
    return (this.#released ??= this.#release());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.release();
  }

  get #subject(): string {
    return `the lock ${this.#terms.names.map((name) => JSON.stringify(name)).join(" and ")}`;
  }

  async #release(): Promise<void> {
    this.#clock.stop();
    const deadlineMs = Math.max(this.#clock.leftMs, MIN_RELEASE_DEADLINE_MS);
    try {
      await this.#endpoint.post("release", { handle: this.#handle }, { deadlineMs });
    } catch (error) {
      if (!(error instanceof HotrowError)) throw error;
      this.#onReleaseFailed(error);
    }
    this.signal.throwIfAborted();
  }

  #onReleaseFailed(error: HotrowError): void {
    // After a lost reply, not_held is the cause of an OutcomeUnknown: the earlier attempt has released the lock.
    if (this.signal.aborted || error.cause instanceof NotHeld) return;
    if (!(error instanceof NotHeld)) {
      this.#endpoint.transport.report(`${this.#subject} was not released, and will expire`, error);
    } else if (this.#clock.leftMs > 0) {
      this.#clock.lose("hotrow no longer had its lease", error);
    }
  }

  async #keepRenewing(): Promise<void> {
    while (this.held) {
      await sleep(Math.min(this.#clock.leftMs / 3, MAX_RENEWAL_PAUSE_MS), this.#clock.stopped);
      await this.#renew();
    }
  }

  async #renew(): Promise<void> {
    if (!this.held) return;
    // Time is left for another renewal, so one dead connection does not lose the lease.
    const deadlineMs = Math.min(this.#clock.leftMs / 2, MAX_RENEWAL_DEADLINE_MS);
    const options = { alone: true, deadlineMs, isFinal: (refusal: unknown) => refusal instanceof NotHeld };
    try {
      const grant = await this.#endpoint.call<Grant>("POST", "renew", { handle: this.#handle }, options);
      this.#clock.renewUntil(reliableUntil(grant, this.#terms.leaseMs));
    } catch (error) {
      this.#clock.renewalError = error;
      if (error instanceof NotHeld && this.held) this.#clock.lose("hotrow no longer had its lease", error);
    }
  }

  #fenceStatements(): Statement[] {
    if (!this.#terms.exclusive) throw new TypeError("only an exclusive lock can fence, since other holders overlap");
    if (!this.held) throw new Fenced(`${this.#subject} is no longer held`, { cause: this.signal.reason });
    const tablePrefix = this.#endpoint.transport.tablePrefixNow();
    return Array.from(this.tokens, ([name, token]) => fence(tablePrefix, name, token));
  }

  #toFenced(error: unknown): unknown {
    if (!isNullViolation(error)) return error;
    return new Fenced(`a later holder of ${this.#subject} has committed`, { cause: error });
  }
}
