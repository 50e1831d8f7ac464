// The demo's sale. It runs in hotrow, so any tab can follow it.

import { explain, poll, post } from "./api.js";
import { byId, control, element, figure, notify, show } from "./view.js";

const followEveryMs = 200;

let isStarting = false;
let isFollowing = false;

/** @param {Sale} sale its verdicts are w for waiting, b for bought, s for sold out and f for failed */
function showSale({ running, buyers, verdicts }) {
  const count = (/** @type {string} */ letter) => verdicts.split(letter).length - 1;
  show("sale-figures",
    figure("", "came", verdicts.length),
    figure("done", "bought", count("b")),
    figure("refused", "told sold out", count("s")),
    ...(count("f") > 0 ? [figure("failed", "failed", count("f"))] : []));
  show("buyers", ...Array.from({ length: buyers }, (_, i) => element("i", { class: verdicts[i] || "" })));
  showButton(running || isStarting);
  byId("sale").hidden = false;
  return running;
}

/** @param {boolean} isUnderWay */
function showButton(isUnderWay) {
  control("start-sale").disabled = isUnderWay;
  show("start-sale", isUnderWay ? "The sale is on…" : "Start a sale");
}

/** Shows the sale, and goes on doing so while it runs. */
export async function followSale() {
  if (isFollowing) return;
  isFollowing = true;
  // The page's own refresh tells of a hotrow that does not answer.
  const isRunning = await poll("dashboard/sale").then(showSale, () => false);
  setTimeout(() => {
    isFollowing = false;
    if (isRunning) followSale();
  }, followEveryMs);
}

export async function startSale() {
  isStarting = true;
  showButton(true);
  control("source").value = "stock/products"; // each buyer also counts a view, which would blur the charts
  await post("dashboard/sale/run").catch((failure) => notify(`The sale did not start: ${explain(failure)}`));
  isStarting = false;
  followSale();
}
