// Says what an attempt's failure means.
import { HotrowError, OutcomeUnknown, Overloaded, Unavailable, WrongUrl } from "../errors.js";
import { problemIn, refusalOf, unavailable } from "../problem.js";
import type { Answer, Outcome } from "./call.js";

// A line of a batch has no headers. This is the Retry-After that hotrow sends elsewhere.
const DEFAULT_RETRY_AFTER_MS = 1000;

/** How long a loop of calls pauses after a call that ended in an outage. */
export const OUTAGE_PAUSE_MS = 1000;

/** An attempt that did not succeed. */
export interface Failure {
  /** What the call throws if it ends here, and no attempt may have written. */
  readonly error: HotrowError;
  readonly mayHaveHappened: boolean;
  /** Which instance the next attempt should go to. */
  readonly retry: "none" | "same" | "next";
  readonly retryAfterMs: number;
}

/** Whether a call ended in an error after which the same call may succeed later. */
export function isOutage(error: unknown): error is Unavailable | Overloaded | OutcomeUnknown {
  return error instanceof Unavailable || error instanceof Overloaded || error instanceof OutcomeUnknown;
}

export function classify(url: string, outcome: Outcome, inTransaction = false): Failure {
  if (outcome.kind === "answered") return classifyAnswer(url, outcome, inTransaction);
  const { cause, kind } = outcome;
  if (cause instanceof HotrowError) return { error: cause, mayHaveHappened: false, retry: "none", retryAfterMs: 0 };
  const error = unavailable(`${url}: ${describe(cause)}`, cause);
  return { error, mayHaveHappened: kind === "lost", retry: "next", retryAfterMs: 0 };
}

function classifyAnswer(url: string, { status, body, retryAfterMs }: Answer, inTransaction: boolean): Failure {
  const problem = problemIn(body);
  const refusal = problem && refusalOf(problem);
  const refused = (error: HotrowError, retry: Failure["retry"]): Failure => {
    return { error, mayHaveHappened: false, retry, retryAfterMs: retryAfterMs ?? DEFAULT_RETRY_AFTER_MS };
  };
  if (refusal instanceof Overloaded) return refused(refusal, "same");
  if (refusal instanceof Unavailable) {
    // A locked row is no fault of the instance. If the caller's own transaction has locked it, no retry can succeed.
    if (refusal.rowLocked) return refused(refusal, inTransaction ? "none" : "same");
    return refused(refusal, "next");
  }

  const detail = `${url} gave status ${status}${refusal ? `, ${refusal.message}` : ", without an answer of hotrow's"}`;
  if (status >= 500 || status < 300) {
    return { error: unavailable(detail), mayHaveHappened: true, retry: "next", retryAfterMs: retryAfterMs ?? 0 };
  }
  if (refusal) return refused(refusal, "none");
  if (status === 429) return refused(refusalOf({ code: "overloaded", status, detail }), "same");
  if (status === 413) return refused(refusalOf({ code: "too_large", status, detail }), "none");
  if (status === 408) return refused(unavailable(detail), "next");
  return refused(new WrongUrl(detail), "none");
}

// When every address of a host fails, Node reports an AggregateError that has no message of its own.
function describe(error: Error): string {
  return error instanceof AggregateError ? (error.errors as Error[]).map(describe).join(", ") : error.message;
}
