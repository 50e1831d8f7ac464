#!/usr/bin/env node
// Buys from the pool "products" of the hotrow at HOTROW_URL, with HOTROW_API_KEY if that is set. Needs Node 18.
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";

const pool = `${process.env.HOTROW_URL || "http://127.0.0.1:7411"}/v1/stock/products`;
const apiKey = process.env.HOTROW_API_KEY;
const tries = 4;
const timeoutMs = 15000; // longer than hotrow's server.deadline

/** @typedef {{status: number, body: {state?: string, code?: string}, retryAfterMs: number}} Answer */

/**
 * No answer, or a proxy's error page, says as little as hotrow's 504 does.
 * @param {string} route
 * @param {object} body
 * @returns {Promise<Answer>}
 */
async function post(route, body) {
  try {
    const response = await fetch(`${pool}/${route}`, {
      method: "POST",
      headers: apiKey ? { Authorization: `Bearer ${apiKey}` } : {},
      body: JSON.stringify(body),
      // @ts-ignore: TypeScript 4.8 does not know it yet.
      signal: AbortSignal.timeout(timeoutMs),
    });
    const retryAfterMs = 1000 * (Number(response.headers.get("Retry-After")) || 0);
    return { status: response.status, body: await response.json(), retryAfterMs };
  } catch {
    return { status: 504, body: { code: "outcome_unknown" }, retryAfterMs: 0 };
  }
}

/**
 * Sends the same id until it gets a verdict. Gives the last answer, and whether some try's outcome is unknown.
 * @param {string} route
 * @param {object} body
 */
async function insist(route, body) {
  let unsure = false;
  for (let attempt = 1; ; attempt++) {
    const answer = await post(route, body);
    unsure = unsure || (answer.status >= 500 && answer.status !== 503);
    if (answer.status < 500 || attempt === tries) return { answer, unsure };
    await sleep(answer.retryAfterMs + Math.random() * 100 * 2 ** attempt);
  }
}

/**
 * Gives "confirmed", or the code that says why not. Only "outcome_unknown" may leave stock taken.
 * @param {string} id
 * @param {string} product A string, since a number would round a key above 2^53.
 * @param {number} quantity
 */
async function buy(id, product, quantity) {
  const { answer, unsure } = await insist("reserve", { id, items: [{ key: product, quantity }] });
  if (answer.status === 200) return answer.body.state;
  const { code } = answer.body;
  if (!unsure || code === "id_reused") return code; // another order has that id, and is not ours to release
  // An earlier try may have taken the stock, or may still be on its way. A release settles both.
  const released = await insist("release", { id });
  if (released.answer.status !== 200) return "outcome_unknown";
  return answer.status < 500 ? code : "unavailable";
}

const [id, product, quantity = "1"] = process.argv.slice(2);
if (id && product) {
  buy(id, product, Number(quantity)).then((outcome) => {
    console.log(outcome);
    process.exitCode = outcome === "confirmed" ? 0 : 1;
  });
} else {
  console.error("Usage: buy.mjs ORDER_ID PRODUCT [QUANTITY]");
  process.exitCode = 1;
}
