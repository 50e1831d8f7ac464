// Calls hotrow. Paths are relative, so the dashboard also works under a proxy's prefix.

import { parseExactly, toJson } from "./json.js";

const keyItem = "hotrow.api_key";
const longestCallMs = 30000;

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

export function forgetKey() {
  sessionStorage.removeItem(keyItem);
}

/**
 * @param {string} target
 * @param {RequestInit} request
 * @param {number} limitMs
 * @returns {Promise<string>} the body of a successful answer
 */
async function call(target, request, limitMs) {
  // A header takes no other characters, and no key has any.
  const key = (sessionStorage.getItem(keyItem) || "").replace(/[^!-~]/g, "?");
  const headers = new Headers(key ? { Authorization: `Bearer ${key}` } : {});
  if (request.body) headers.set("Content-Type", "application/json");
  const abandon = new AbortController();
  setTimeout(() => abandon.abort(), limitMs);
  const response = await fetch(target, { ...request, headers, cache: "no-store", signal: abandon.signal });
  const text = await response.text();
  if (!response.ok) throw new Problem(JSON.parse(text));
  return text;
}

/**
 * Reads hotrow's own figures, which are ordinary numbers. It gives up soon, since the page asks again.
 * @param {string} path
 * @param {Record<string, string>} [query]
 */
export async function poll(path, query = {}) {
  return JSON.parse(await call(`${path}?${new URLSearchParams(query)}`, {}, 5000));
}

/**
 * Every number in the answer is Digits.
 * @param {string} path
 * @param {Record<string, string>} query
 */
export async function get(path, query) {
  return parseExactly(await call(`${path}?${new URLSearchParams(query)}`, {}, longestCallMs));
}

/**
 * Every number in the answer is Digits.
 * @param {string} path
 * @param {object} [body]
 */
export async function post(path, body) {
  return parseExactly(await call(path, { method: "POST", body: body && toJson(body) }, longestCallMs));
}

/** @param {unknown} failure of post() */
export function isOutcomeUnknown(failure) {
  return !(failure instanceof Problem) || failure.code === "outcome_unknown";
}

/** @param {unknown} failure of any call */
export function explain(failure) {
  return failure instanceof Problem ? failure.message : "hotrow does not answer";
}
