import { clearTimeout } from "node:timers";
import { Fenced, HotrowError, LockLost, NotHeld } from "./errors.js";
import type { Connection, SqliteConnection, Statement } from "./sql/connection.js";
import { isNullViolation, runInTransaction, runInTransactionSync, sessionOf } from "./sql/connection.js";
import { fence } from "./sql/statements.js";
import { now, sleep, startTimer } from "./time.js";
import type { Reply } from "./transport/call.js";
import type { Endpoint } from "./transport/endpoint.js";

const MAX_RENEWAL_PAUSE_MS = 10_000;
const MAX_RENEWAL_DEADLINE_MS = 5000;
const MIN_RELEASE_DEADLINE_MS = 1000;

/** What was asked for. */
export interface LockTerms {
  readonly name: string;
  readonly leaseMs: number;
  /** Whether no other holder can overlap with this one. */
  readonly exclusive: boolean;
}

export interface Grant {
  readonly handle: string;
  readonly token: number;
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
  /** The fencing token, which is higher than that of every earlier grant. */
  readonly token: number;
  readonly name: string;

  readonly #endpoint: Endpoint;
  readonly #handle: string;
  readonly #terms: LockTerms;
  readonly #lost = new AbortController();
  /** It aborts at the loss or at the release, whichever is first. */
  readonly #ended = new AbortController();
  #reliableUntil = 0;
  #lossTimer: NodeJS.Timeout | undefined;
  #renewalError: unknown;
  #released: Promise<void> | undefined;

  constructor(endpoint: Endpoint, terms: LockTerms, grant: Reply<Grant>) {
    this.name = terms.name;
    this.token = grant.body.token;
    this.#endpoint = endpoint;
    this.#handle = grant.body.handle;
    this.#terms = terms;
    this.#accept(grant);
    endpoint.transport.closing.addEventListener("abort", this.#check);
    void this.#keepRenewing();
  }

  /** Aborts with a LockLost when the lease is lost. Pass it to the work that the lock protects. */
  get signal(): AbortSignal {
    return this.#lost.signal;
  }

  /** It reads the clock, so unlike `signal` it is right even just after the event loop was blocked. */
  get held(): boolean {
    this.#check();
    return !this.#ended.signal.aborted;
  }

  /**
   * Makes sure that no later holder has committed. Call it first in the connection's transaction.
   * @throws Fenced, after which the caller must roll back.
   */
  async fence(connection: Connection): Promise<void> {
    const session = sessionOf(connection);
    try {
      await runInTransaction(session, this.#fenceStatement());
    } catch (error) {
      throw this.#toFenced(error);
    }
  }

  /** `fence`, for a transaction function of better-sqlite3. */
  fenceSync(database: SqliteConnection): void {
    try {
      runInTransactionSync(database, this.#fenceStatement());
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

  async #release(): Promise<void> {
    this.#check();
    this.#end();
    const deadlineMs = Math.max(this.#leftMs(), MIN_RELEASE_DEADLINE_MS);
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
      this.#endpoint.transport.report(`the lock ${JSON.stringify(this.name)} was not released, and will expire`, error);
    } else if (this.#leftMs() > 0) {
      this.#lose("hotrow no longer had its lease", error);
    }
  }

  async #keepRenewing(): Promise<void> {
    while (this.held) {
      await sleep(Math.min(this.#leftMs() / 3, MAX_RENEWAL_PAUSE_MS), this.#ended.signal);
      await this.#renew();
    }
  }

  async #renew(): Promise<void> {
    if (!this.held) return;
    // Time is left for another renewal, so one dead connection does not lose the lease.
    const deadlineMs = Math.min(this.#leftMs() / 2, MAX_RENEWAL_DEADLINE_MS);
    const options = { alone: true, deadlineMs, isFinal: (refusal: unknown) => refusal instanceof NotHeld };
    try {
      this.#accept(await this.#endpoint.call<Grant>("POST", "renew", { handle: this.#handle }, options));
    } catch (error) {
      this.#renewalError = error;
      if (error instanceof NotHeld && !this.#ended.signal.aborted) this.#lose("hotrow no longer had its lease", error);
    }
  }

  #accept(grant: Reply<Grant>): void {
    if (this.#ended.signal.aborted) return;
    this.#reliableUntil = reliableUntil(grant, this.#terms.leaseMs);
    this.#renewalError = undefined;
    clearTimeout(this.#lossTimer);
    this.#lossTimer = startTimer(this.#leftMs(), () => this.#expire());
  }

  readonly #check = (): void => {
    if (this.#ended.signal.aborted) return;
    if (this.#endpoint.transport.closing.aborted) this.#lose("the client was closed");
    else if (this.#leftMs() <= 0) this.#expire();
  };

  #expire(): void {
    this.#lose("its lease was not renewed in time", this.#renewalError);
  }

  #lose(reason: string, cause?: unknown): void {
    this.#end();
    const message = `the lock ${JSON.stringify(this.name)} was lost: ${reason}`;
    this.#lost.abort(new LockLost(message, cause === undefined ? {} : { cause }));
  }

  #end(): void {
    clearTimeout(this.#lossTimer);
    this.#endpoint.transport.closing.removeEventListener("abort", this.#check);
    this.#ended.abort();
  }

  #leftMs(): number {
    return this.#reliableUntil - now();
  }

  #fenceStatement(): Statement {
    if (!this.#terms.exclusive) throw new TypeError("only an exclusive lock can fence, since other holders overlap");
    const { info } = this.#endpoint.transport;
    if (this.held && info) return fence(info.tablePrefix, this.name, this.token);
    throw new Fenced(`the lock ${JSON.stringify(this.name)} is no longer held`, { cause: this.signal.reason });
  }

  #toFenced(error: unknown): unknown {
    if (!isNullViolation(error)) return error;
    return new Fenced(`a later holder of the lock ${JSON.stringify(this.name)} has committed`, { cause: error });
  }
}
