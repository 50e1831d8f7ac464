import { clearTimeout } from "node:timers";
import { startTimer } from "../time.js";
import type { Outcome, Request } from "./call.js";

/** The request was sent, and no answer came in time. */
export class AttemptTimeout extends Error {
  override name = "AttemptTimeout";
}

/** One try of a request on one instance. It ends once: with an answer, with a failure, or at its timeout. */
export class Attempt {
  readonly outcome: Promise<Outcome>;
  /** Whether the request may have reached the instance. */
  sent = false;
  ended = false;
  /** Tells whatever carries the request that nobody waits for the answer any more. */
  onAbandon: (() => void) | undefined;

  readonly #timer: NodeJS.Timeout;
  #resolve!: (outcome: Outcome) => void;

  constructor(readonly request: Request, timeoutMs: number) {
    this.outcome = new Promise((resolve) => (this.#resolve = resolve));
    this.#timer = startTimer(timeoutMs, () => {
      const within = `within ${Math.round(timeoutMs)} ms`;
      this.abandon(this.sent ? new AttemptTimeout(`no answer ${within}`) : new Error(`no usable connection ${within}`));
    });
  }

  end(outcome: Outcome): void {
    this.ended = true;
    clearTimeout(this.#timer);
    this.#resolve(outcome);
  }

  fail(cause: Error): void {
    this.end({ kind: this.sent ? "lost" : "unsent", cause });
  }

  abandon(cause: Error): void {
    if (this.ended) return;
    this.fail(cause);
    this.onAbandon?.();
  }
}
