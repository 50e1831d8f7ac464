// Refreshes the page once a second, and wires its controls.

import { Problem, explain, get, hasKey, post, rememberKey } from "./api.js";
import { showCharts } from "./charts.js";
import { jobPanel, showHistory } from "./jobs.js";
import { lookUp, offerLookups } from "./lookup.js";
import { counterPanel, hotKeyPanel, lockPanel, poolPanel, storePanel, topicPanel } from "./panels.js";
import { refreshSale, startSale } from "./sale.js";
import { byId, control, element, notify, relative, show } from "./view.js";

const refreshEveryMs = 1000;

const panels = {
  "stores": storePanel,
  "hot-keys": hotKeyPanel,
  "pools": poolPanel,
  "counters": counterPanel,
  "locks": lockPanel,
  "jobs": jobPanel,
  "topics": topicPanel,
};

/** @type {Record<string, (name: string) => Promise<void>>} */
const actions = {
  async flush(name) {
    const { rows, deferred, dropped } = await post(`v1/counters/${name}/flush`);
    notify(`Flushed ${name}. Rows written: ${rows}, deferred: ${deferred}, dropped: ${dropped}.`);
  },
  run: (name) => post(`v1/jobs/${name}/run`).then(() => notify(`${name} runs as soon as it can.`)),
  pause: (name) => post(`v1/jobs/${name}/pause`).then(() => notify(`${name} is paused.`)),
  resume: (name) => post(`v1/jobs/${name}/resume`).then(() => notify(`${name} is resumed.`)),
  history: showHistory,
};

/** @param {Overview} overview */
function showOverview(overview) {
  const { stats_read_at: readAt, time, sources } = overview;
  const isOld = readAt && Date.parse(time) - Date.parse(readAt) > 5000;
  const age = isOld ? [", read ", relative(readAt, time)] : [];
  byId("sign-in").hidden = true;
  byId("overview").hidden = false;
  show("version", overview.version);
  show("stats-age", "As the database and Redis have it", ...age, ".");
  show("source", ...["", ...sources].map((value) => element("option", { value }, value || "Everything")));
  for (const [id, panel] of Object.entries(panels)) show(id, ...panel(overview));
  offerLookups(sources);
  showCharts(overview.points);
}

/** @param {string} text empty when all is well */
function showTrouble(text) {
  show("trouble", text);
  byId("trouble").hidden = !text;
  for (const id of ["overview", "stores"]) byId(id).classList.toggle("stale", Boolean(text));
}

function askForKey() {
  showTrouble("");
  byId("overview").hidden = true;
  byId("sign-in").hidden = false;
  byId("wrong-key").hidden = !hasKey();
  control("api-key").focus();
}

async function refresh() {
  const source = control("source").value;
  try {
    /** @type {Overview} */
    const overview = await get("dashboard/overview", source ? { source } : {});
    if (source !== control("source").value) return;
    showTrouble("");
    showOverview(overview);
    if (overview.demo) await refreshSale();
  } catch (failure) {
    const code = failure instanceof Problem && failure.code;
    if (code === "unauthorized") return askForKey();
    if (code === "not_found") control("source").value = ""; // it was restarted with another config
    showTrouble(`${explain(failure)}. Trying again.`);
  }
}

async function keepRefreshing() {
  if (!document.hidden && byId("sign-in").hidden) await refresh();
  setTimeout(keepRefreshing, refreshEveryMs);
}

/**
 * @param {string} id of a form
 * @param {() => unknown} handle
 */
function onSubmit(id, handle) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

byId("overview").addEventListener("click", ({ target }) => {
  const { action, name } = /** @type {HTMLElement} */ (target).dataset;
  if (!action || !name) return;
  actions[action](name).then(refresh, (failure) => notify(`${name}: ${explain(failure)}`));
});
byId("source").addEventListener("change", refresh);
byId("start-sale").addEventListener("click", startSale);
onSubmit("lookup", lookUp);
onSubmit("sign-in", () => {
  rememberKey(control("api-key").value.trim());
  control("api-key").value = "";
  refresh();
});
keepRefreshing();
