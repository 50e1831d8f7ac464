// Turns an error response into its error class.
import * as errors from "./errors.js";
import { isObject } from "./json.js";
import { decode } from "./wire.js";

const REFUSALS = new Map<string, typeof errors.Refusal>([
  ["invalid_request", errors.InvalidRequest],
  ["unauthorized", errors.Unauthorized],
  ["forbidden", errors.Forbidden],
  ["not_admitted", errors.NotAdmitted],
  ["not_found", errors.NotFound],
  ["unknown_key", errors.UnknownKey],
  ["sold_out", errors.SoldOut],
  ["limit_reached", errors.LimitReached],
  ["not_open", errors.NotOpen],
  ["closed", errors.Closed],
  ["wrong_state", errors.WrongState],
  ["busy", errors.Busy],
  ["not_held", errors.NotHeld],
  ["gone", errors.Gone],
  ["too_large", errors.TooLarge],
  ["id_reused", errors.IdReused],
  ["rejected", errors.Rejected],
  ["unavailable", errors.Unavailable],
  ["overloaded", errors.Overloaded],
]);

/** The problem in a body, or undefined if the body is something else, such as a proxy's error page. */
export function problemIn(body: unknown): errors.Problem | undefined {
  const isProblem = isObject(body) && typeof body.code === "string" && typeof body.detail === "string";
  return isProblem ? (decode(body) as errors.Problem) : undefined;
}

export function refusalOf(problem: errors.Problem): errors.Refusal {
  return new (REFUSALS.get(problem.code) ?? errors.Refusal)(problem);
}

/** For a call that got no usable answer from hotrow. */
export function unavailable(detail: string, cause?: Error): errors.Unavailable {
  return new errors.Unavailable({ code: "unavailable", status: 503, detail }, cause && { cause });
}
