import { setImmediate } from "node:timers";
import type { Attempt } from "./attempt.js";
import { Batch, type BatchSource } from "./batch.js";
import type { Http } from "./http.js";

const MAX_CALLS = 1000;
// These count UTF-16 units, each of which is at most three bytes. So a batch is well within hotrow's 4 MiB.
const MAX_CALL_SIZE = 16 * 1024;
const MAX_BATCH_SIZE = 256 * 1024;

/**
 * Joins the concurrent calls to one instance, without a timer.
 *
 * The queue leaves at the end of the event loop's turn, unless an earlier batch still waits for its response's head.
 * hotrow sends that head as soon as it has started the calls, so a slow call delays no other.
 */
export class Batcher implements BatchSource {
  readonly #http: Http;
  #queue: Attempt[] = [];
  #outstanding = 0;
  /** Whether a flush is scheduled, or will be when a head arrives. */
  #flushIsDue = false;

  constructor(http: Http) {
    this.#http = http;
  }

  send(attempt: Attempt): void {
    if (sizeOf(attempt) > MAX_CALL_SIZE) {
      this.#http.send(attempt);
      return;
    }
    this.#outstanding++;
    void attempt.outcome.then(this.#onOutcome);
    this.enqueue(attempt);
  }

  enqueue(attempt: Attempt): void {
    this.#queue.push(attempt);
    if (!this.#flushIsDue) this.#scheduleFlush();
  }

  onStarted(): void {
    this.#scheduleFlush();
  }

  readonly #onOutcome = (): void => {
    this.#outstanding--;
  };

  #scheduleFlush(): void {
    this.#flushIsDue = this.#queue.length > 0;
    if (this.#flushIsDue) setImmediate(this.#flush);
  }

  readonly #flush = (): void => {
    const attempts = this.#take();
    if (attempts.length > 0 && this.#outstanding > 1) {
      new Batch(this.#http, attempts, this).send();
      return;
    }
    for (const attempt of attempts) this.#http.send(attempt);
    this.#scheduleFlush();
  };

  /** Removes as many attempts from the queue as fit in one batch, and drops those that have timed out. */
  #take(): Attempt[] {
    this.#queue = this.#queue.filter((attempt) => !attempt.ended);
    let size = 0;
    const end = this.#queue.findIndex((attempt, index) => {
      size += sizeOf(attempt);
      return index === MAX_CALLS || size > MAX_BATCH_SIZE;
    });
    return this.#queue.splice(0, end < 0 ? this.#queue.length : end);
  }
}

function sizeOf({ request }: Attempt): number {
  return request.path.length + (request.body?.length ?? 0);
}
