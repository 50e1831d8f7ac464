// Calls hotrow. Paths are relative, so the dashboard also works under a proxy's prefix.

const keyItem = "hotrow.api_key";

/** An answer other than 200. */
export class Problem extends Error {
  /** @param {{code: string, detail: string}} body */
  constructor(body) {
    super(body.detail);
    this.code = body.code;
  }
}

/** @param {string} key */
export function rememberKey(key) {
  sessionStorage.setItem(keyItem, key);
}

export function hasKey() {
  return sessionStorage.getItem(keyItem) !== null;
}

/**
 * Keeps a number that a double would change as the text that it came as.
 * @param {string} _name
 * @param {unknown} value
 * @param {{source: string}} [parsed] only in newer browsers
 */
function exactly(_name, value, parsed) {
  const isHuge = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return isHuge && parsed ? parsed.source : value;
}

/**
 * @param {string} target
 * @param {RequestInit} request
 * @returns {Promise<any>}
 */
async function call(target, request) {
  // A header takes no other characters, and no key has any.
  const key = (sessionStorage.getItem(keyItem) || "").replace(/[^!-~]/g, "?");
  const headers = new Headers(key ? { Authorization: `Bearer ${key}` } : {});
  const response = await fetch(target, { ...request, headers, cache: "no-store" });
  const body = JSON.parse(await response.text(), exactly);
  if (!response.ok) throw new Problem(body);
  return body;
}

/**
 * @param {string} path
 * @param {Record<string, string>} [query]
 */
export function get(path, query = {}) {
  const abandon = new AbortController();
  setTimeout(() => abandon.abort(), 15000);
  return call(`${path}?${new URLSearchParams(query)}`, { signal: abandon.signal });
}

/** @param {string} path */
export function post(path) {
  return call(path, { method: "POST" });
}

/** @param {unknown} failure of get() or post() */
export function explain(failure) {
  return failure instanceof Problem ? failure.message : "hotrow does not answer";
}
