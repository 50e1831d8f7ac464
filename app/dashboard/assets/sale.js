// The demo's sale.

import { explain, get, post } from "./api.js";
import { byId, control, element, figure, notify, show } from "./view.js";

/** @param {Sale} sale its verdicts are w for waiting, b for bought, s for sold out and f for failed */
function showSale({ running, buyers, verdicts }) {
  const count = (/** @type {string} */ letter) => verdicts.split(letter).length - 1;
  show("sale-figures",
    figure("", "came", verdicts.length),
    figure("done", "bought", count("b")),
    figure("refused", "told sold out", count("s")),
    ...(count("f") > 0 ? [figure("failed", "failed", count("f"))] : []));
  show("buyers", ...Array.from({ length: buyers }, (_, i) => element("i", { class: verdicts[i] || "" })));
  control("start-sale").disabled = running;
  byId("sale").hidden = false;
}

/** Shows the sale, which another tab may have started. */
export async function refreshSale() {
  showSale(await get("dashboard/sale"));
}

export async function startSale() {
  control("start-sale").disabled = true;
  control("source").value = "stock/products"; // each buyer also counts a view, which would blur the charts
  // The page's own refresh tells of a hotrow that does not answer.
  const following = setInterval(() => refreshSale().catch(() => {}), 200);
  try {
    showSale(await post("dashboard/sale/run"));
  } catch (failure) {
    notify(`The sale failed: ${explain(failure)}`);
  } finally {
    clearInterval(following);
  }
}
