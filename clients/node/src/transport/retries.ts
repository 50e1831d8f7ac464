import { type HotrowError, OutcomeUnknown, Refusal } from "../errors.js";
import { unavailable } from "../problem.js";
import { type Id, toText } from "../values.js";
import { AttemptTimeout } from "./attempt.js";
import type { Call } from "./call.js";
import type { Failure } from "./failure.js";

const FIRST_BACKOFF_MS = 50;
const MAX_BACKOFF_MS = 1000;

// These codes refuse the request itself, so they apply to every attempt alike.
const ALWAYS_FINAL = new Set(["invalid_request", "too_large", "id_reused"]);

/** What the rules need to know of an instance. */
export interface Candidate {
  /** It is undefined if the instance has never answered. */
  readonly info: unknown;
  readonly hasFailedRecently: boolean;
}

/** Decides where and when one call is retried, and how it ends. It does no I/O, and is told the time. */
export class Retries<T extends Candidate> {
  /** Whether some attempt may have written. */
  inDoubt = false;

  readonly #call: Call;
  readonly #id: Id | undefined;
  readonly #ranking: readonly T[];
  readonly #deadlineMs: number;
  readonly #waitEnds: number;
  /** The instances that have failed in this round. A round tries each instance once, without a pause. */
  #round: { instance: T; failure: Failure }[] = [];
  #pauses = 0;

  constructor(call: Call, ranking: readonly T[], deadlineMs: number, now: number) {
    this.#call = call;
    this.#id = call.fields?.id;
    this.#ranking = ranking;
    this.#deadlineMs = deadlineMs;
    this.#waitEnds = now + (call.waitMs ?? 0);
  }

  nextInstance(): T {
    const untried = this.#ranking.filter((candidate) => !this.#round.some(({ instance }) => instance === candidate));
    return (untried.find((instance) => !instance.hasFailedRecently) ?? untried[0]) as T;
  }

  /** What is left of the wait that the call asks for. */
  waitMs(now: number): number | undefined {
    return this.#call.waitMs === undefined ? undefined : Math.max(0, Math.ceil(this.#waitEnds - now));
  }

  /** If there is another instance, a frozen one may use only half of the deadline. */
  timeoutMs(now: number): number {
    const shareMs = this.#ranking.length > 1 ? this.#deadlineMs / 2 : this.#deadlineMs;
    return Math.min((this.waitMs(now) ?? 0) + shareMs, this.#leftMs(now));
  }

  /** Returns the pause before the next attempt, or throws the error that ends the call. */
  afterFailure(instance: T, failure: Failure, sentAt: number, now: number): number {
    this.inDoubt ||= failure.mayHaveHappened && this.#call.method === "POST";
    if (failure.retry === "none" || (this.inDoubt && this.#call.atMostOnce)) throw this.#finalError(failure.error);
    if (failure.retry === "next") this.#round.push({ instance, failure });
    const pauseMs = this.#pauseMs(failure);
    // An attempt with too little time would only turn a clear refusal into an unknown outcome. The same instance is
    // likely to take as long again, as it does when it waits for a locked row.
    const neededMs = Math.max(Math.min(this.#deadlineMs / 4, 1000), failure.retry === "same" ? now - sentAt : 0);
    if (pauseMs + neededMs > this.#leftMs(now)) throw this.#finalError(failure.error);
    return pauseMs;
  }

  #pauseMs(failure: Failure): number {
    if (failure.retry === "same") return failure.retryAfterMs + this.#backoffMs();
    if (this.#round.length < this.#ranking.length) return 0;
    const failures = this.#round.splice(0).map((tried) => tried.failure);
    this.#failIfNeverReached(failures);
    return Math.max(...failures.map(({ retryAfterMs }) => retryAfterMs)) + this.#backoffMs();
  }

  // An instance that has answered before may be restarting, and one that took a request may be slow. Otherwise the
  // likely cause is a wrong URL, which retrying would hide.
  #failIfNeverReached(failures: readonly Failure[]): void {
    if (this.#ranking.some((instance) => instance.info)) return;
    if (failures.some(({ error }) => error.cause instanceof AttemptTimeout)) return;
    const causes = failures.map(({ error }) => (error as Refusal).detail).join("; ");
    throw unavailable(`no instance has answered, so check the URL and that hotrow is running (${causes})`);
  }

  #backoffMs(): number {
    const ceilingMs = Math.min(FIRST_BACKOFF_MS * 2 ** this.#pauses++, MAX_BACKOFF_MS);
    return (ceilingMs * (1 + Math.random())) / 2;
  }

  #leftMs(now: number): number {
    return this.#waitEnds + this.#deadlineMs - now;
  }

  // An attempt in doubt may still be on its way. Even sold_out is then no verdict, since the stock may return first.
  #finalError(error: HotrowError): HotrowError {
    if (!this.inDoubt) return error;
    if (error instanceof Refusal && (ALWAYS_FINAL.has(error.code) || this.#call.isFinal?.(error))) return error;
    return new OutcomeUnknown(this.#id === undefined ? undefined : toText(this.#id), error);
  }
}
