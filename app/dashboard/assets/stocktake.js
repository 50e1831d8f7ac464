// Sets a row's stock to what a stocktake has found.

import { showAnswer } from "./answers.js";
import { explain, isOutcomeUnknown, post } from "./api.js";
import { Digits, toJson, toText } from "./json.js";
import { parseKey } from "./pools.js";
import { byId, code, control, element, failed, onSubmit } from "./view.js";

/** @type {Map<string, string>} by its fields, the id of each stocktake whose outcome is unknown */
const unsettled = new Map();

function newId() {
  return `stocktake-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
}

/** @param {Record<string, unknown>} item of the answer */
function outcome({ key, before, after, held }) {
  const change = ` had ${toText(before)}, and now has ${toText(after)}, with ${toText(held)} on hold.`;
  return element("p", {}, code(toText(key)), change);
}

// A second try has the same id, so that it cannot undo the sales that have followed the first.
async function takeStock() {
  const fields = ["pool", "key", "count", "actor"].map((name) => control(`stocktake-${name}`).value);
  const [pool, key, count, actor] = fields;
  const items = [{ key: parseKey(pool, key), count: new Digits(count.replace(/^0+(?=\d)/, "")) }];
  const attempt = toJson(fields);
  const id = unsettled.get(attempt) || newId();
  try {
    const answer = await post(`v1/stock/${pool}/adjust`, { id, items, ...(actor ? { actor } : {}) });
    unsettled.delete(attempt);
    control("stocktake-count").value = "";
    return answer.items.map(outcome);
  } catch (failure) {
    if (!isOutcomeUnknown(failure)) throw failure;
    unsettled.set(attempt, id);
    return [failed(`${explain(failure)}. The count may have been set. It is safe to send it again.`)];
  }
}

export function wireStocktake() {
  onSubmit("stocktake", async () => {
    byId("set-count").toggleAttribute("disabled", true);
    await showAnswer("counted", ["stocktake-key"], takeStock);
    byId("set-count").toggleAttribute("disabled", false);
  });
}
