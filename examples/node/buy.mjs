#!/usr/bin/env node
// Buys from the pool "products" of the hotrow at HOTROW_URL, with HOTROW_API_KEY if that is set.
import { Hotrow, OutcomeUnknown, Refusal } from "hotrow";

const hotrow = new Hotrow({
  urls: process.env.HOTROW_URL ?? "http://127.0.0.1:7411",
  apiKey: process.env.HOTROW_API_KEY,
});
const products = hotrow.pool("products");

/**
 * Gives "confirmed", or the code that says why not. Only "outcome_unknown" may leave stock taken.
 * @param {string} id
 * @param {bigint} product
 * @param {number} quantity
 */
async function buy(id, product, quantity) {
  try {
    const taken = await products.reserve({ id, items: [{ key: product, quantity }] });
    return taken.state;
  } catch (error) {
    if (error instanceof Refusal) return error.code;
    if (!(error instanceof OutcomeUnknown)) throw error;
    // An attempt may have taken the stock, or may still be on its way. A release covers both cases.
    return products.release(id).then(() => "given_up", () => "outcome_unknown");
  }
}

const [id, product, quantity = "1"] = process.argv.slice(2);
if (id && /^\d+$/.test(product) && /^\d+$/.test(quantity)) {
  const outcome = await buy(id, BigInt(product), Number(quantity));
  console.log(outcome);
  process.exitCode = outcome === "confirmed" ? 0 : 1;
} else {
  console.error("Usage: buy.mjs ORDER_ID PRODUCT [QUANTITY]");
  process.exitCode = 2;
}
