// Says what an attempt's failure means.
import { HotrowError, Overloaded, Unavailable, WrongUrl } from "../errors.js";
import { problemIn, refusalOf, unavailable } from "../problem.js";
import type { Answer, Outcome } from "./call.js";

// A line of a batch has no headers. This is the Retry-After that hotrow sends elsewhere.
const DEFAULT_RETRY_AFTER_MS = 1000;

/** An attempt that did not succeed. */
export interface Failure {
  /** What the call throws if it ends here, and no attempt may have written. */
  readonly error: HotrowError;
  readonly mayHaveHappened: boolean;
  /** Which instance the next attempt should go to. */
  readonly retry: "none" | "same" | "next";
  readonly retryAfterMs: number;
}

export function classify(url: string, outcome: Outcome): Failure {
  if (outcome.kind === "answered") return classifyAnswer(url, outcome);
  const { cause, kind } = outcome;
  if (cause instanceof HotrowError) return { error: cause, mayHaveHappened: false, retry: "none", retryAfterMs: 0 };
  const error = unavailable(`${url}: ${describe(cause)}`, cause);
  return { error, mayHaveHappened: kind === "lost", retry: "next", retryAfterMs: 0 };
}

function classifyAnswer(url: string, { status, body, retryAfterMs }: Answer): Failure {
  const problem = problemIn(body);
  const refusal = problem && refusalOf(problem);
  const refused = (error: HotrowError, retry: Failure["retry"]): Failure => {
    return { error, mayHaveHappened: false, retry, retryAfterMs: retryAfterMs ?? DEFAULT_RETRY_AFTER_MS };
  };
  if (refusal instanceof Overloaded) return refused(refusal, "same");
  // A locked row is no fault of the instance.
  if (refusal instanceof Unavailable) return refused(refusal, refusal.rowLocked ? "same" : "next");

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
