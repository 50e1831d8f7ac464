// Refreshes the page once a second, and wires its controls.

import { clearAnswer } from "./answers.js";
import { Problem, explain, forgetKey, hasKey, poll, rememberKey } from "./api.js";
import { showCharts } from "./charts.js";
import { runCommand, settleCommands } from "./commands.js";
import { closeHistory, followHistory, openHistory } from "./jobs.js";
import { offerLookups, wireLookup } from "./lookup.js";
import { showPanels } from "./panels.js";
import { offerPools } from "./pools.js";
import { followSale, startSale } from "./sale.js";
import { wireSearch } from "./search.js";
import { clearStatus, showStale, showStatus } from "./status.js";
import { wireStocktake } from "./stocktake.js";
import { relative, zoneName } from "./time.js";
import { byId, control, offer, onSubmit, show } from "./view.js";

const refreshEveryMs = 1000;
// hotrow answers within half a second even while its stores do not.
const staleAfterMs = 1500;

/** @type {Overview | null} what the page shows */
let shown = null;
// Only the latest refresh may change the page, or start the next.
let refreshes = 0;

/** @param {Overview} overview */
function showOverview(overview) {
  const { stats_read_at: readAt, time, role } = overview;
  const isOld = readAt && Date.parse(time) - Date.parse(readAt) > 5000;
  const age = isOld ? [", read ", relative(readAt, time)] : [];
  shown = overview;
  byId("overview").hidden = false;
  byId("signed-in").hidden = !hasKey();
  byId("start-sale").hidden = role !== "admin";
  byId("search-card").hidden = overview.pools.length === 0;
  byId("stocktake-card").hidden = overview.pools.length === 0 || role !== "admin";
  show("version", overview.version);
  show("role", role);
  show("stats-age", "As the database and Redis have it", ...age, ".");
  offer("source", ["", ...overview.sources], (source) => source || "Everything");
  settleCommands(overview);
  showStatus(overview);
  showPanels(overview);
  offerLookups(overview);
  offerPools(overview);
  showCharts(overview.points);
  followHistory(overview);
  if (overview.demo) followSale();
}

// The page asks for nothing more until a key is entered.
function askForKey() {
  refreshes += 1;
  shown = null;
  clearStatus();
  closeHistory();
  ["found", "reservations", "counted"].forEach(clearAnswer);
  byId("overview").hidden = byId("signed-in").hidden = true;
  byId("sign-in").hidden = false;
  byId("wrong-key").hidden = !hasKey();
  control("api-key").focus();
}

/** @param {unknown} failure */
function showFailure(failure) {
  const code = failure instanceof Problem && failure.code;
  if (code === "unauthorized") return askForKey();
  if (code === "not_found") control("source").value = ""; // the config has changed
  showStale(explain(failure), shown);
}

async function refresh() {
  const turn = (refreshes += 1);
  const isLatest = () => turn === refreshes;
  if (!document.hidden) {
    const source = control("source").value;
    const late = setTimeout(() => isLatest() && showStale("hotrow does not answer", shown), staleAfterMs);
    await poll("dashboard/overview", source ? { source } : {})
      .then((overview) => isLatest() && showOverview(overview))
      .catch((failure) => isLatest() && showFailure(failure));
    clearTimeout(late);
  }
  setTimeout(() => isLatest() && refresh(), refreshEveryMs);
}

/** @param {MouseEvent} click */
async function act({ target, detail }) {
  const { action, name } = /** @type {HTMLElement} */ (target).dataset;
  // By the second click of a double click, Pause may have become Resume.
  if (!action || !name || !shown || detail > 1) return;
  if (action === "history") {
    openHistory(name);
    return followHistory(shown);
  }
  const answered = runCommand(action, name);
  showPanels(shown);
  await answered;
  if (shown) refresh();
}

show("zone", zoneName);
byId("overview").addEventListener("click", act);
byId("source").addEventListener("change", refresh);
byId("start-sale").addEventListener("click", startSale);
byId("close-history").addEventListener("click", closeHistory);
byId("sign-out").addEventListener("click", () => {
  forgetKey();
  askForKey();
});
onSubmit("sign-in", () => {
  rememberKey(control("api-key").value.trim());
  control("api-key").value = "";
  byId("sign-in").hidden = true;
  refresh();
});
wireLookup();
wireSearch();
wireStocktake();
refresh();
