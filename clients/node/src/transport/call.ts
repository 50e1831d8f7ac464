import type { Refusal } from "../errors.js";
import type { Id } from "../values.js";

/** What a feature asks of the transport. Every attempt of a call sends the same fields. */
export interface Call {
  /** Calls with the same route go to the same instance. */
  readonly route: string;
  readonly method: "GET" | "POST";
  readonly path: string;
  /** The body of a POST, or the query of a GET. `id` is the id that OutcomeUnknown reports. */
  readonly fields?: object & { readonly id?: Id | undefined };
  /**
   * How long hotrow may wait, over all attempts. Each attempt sends what is left as `wait_ms`, and so encodes
   * `fields` again, which must therefore contain no object of the caller's.
   */
  readonly waitMs?: number;
  /** Ends a call that has `waitMs`. */
  readonly signal?: AbortSignal | undefined;
  /** Shortens the client's deadline. */
  readonly deadlineMs?: number;
  /** Keeps the call out of batches. A call that has `waitMs` is always sent alone. */
  readonly alone?: boolean;
  /** Forbids a retry after an attempt that may have happened, because the call is not idempotent. */
  readonly atMostOnce?: boolean;
  /** Whether this refusal of a retry is the truth, even if an earlier attempt is still on its way. */
  readonly isFinal?: (refusal: Refusal) => boolean;
}

/** The success of a call. */
export interface Reply<T> {
  readonly body: T;
  /** When the successful attempt began, on the monotonic clock. */
  readonly sentAt: number;
  /** Whether an earlier attempt may have done the work. */
  readonly repeated: boolean;
}

export interface Request {
  readonly method: "GET" | "POST";
  /** It includes the query. */
  readonly path: string;
  readonly body?: string | undefined;
  readonly traceparent?: string | undefined;
}

export interface Answer {
  readonly kind: "answered";
  readonly status: number;
  /** The parsed JSON, or the text if it is not JSON. */
  readonly body: unknown;
  readonly retryAfterMs?: number | undefined;
}

/** How one attempt ended. An `unsent` request never left this process. A `lost` request may have arrived. */
export type Outcome = Answer | { readonly kind: "unsent" | "lost"; readonly cause: Error };
