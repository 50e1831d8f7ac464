// What the forms that act on a pool share: its menu, and how its keys are typed.

import { Problem } from "./api.js";
import { parseExactly } from "./json.js";
import { offer } from "./view.js";

/** @type {Pool[]} */
let known = [];

/** @param {Overview} overview */
export function offerPools({ pools }) {
  known = pools;
  for (const id of ["search-pool", "stocktake-pool"]) offer(id, pools.map(({ name }) => name));
}

/**
 * The key as a request's body has it. Throws Problem.
 * @param {string} pool
 * @param {string} text
 * @returns {unknown}
 */
export function parseKey(pool, text) {
  if (!known.some((each) => each.name === pool && each.has_composite_key)) return text;
  try {
    return parseExactly(text);
  } catch (_) {
    const detail = 'Write this key as a JSON array, such as [3, "B"].';
    throw new Problem({ code: "invalid_request", detail });
  }
}
