// Says in words, at the top of the page, what is wrong.

import { absolute, relative } from "./time.js";
import { byId, element, show } from "./view.js";

/** @typedef {import("./view.js").Content} Content */

/** @type {Record<string, string>} */
const nouns = { stock: "The pool", counters: "The counter", workflows: "The workflow", jobs: "The job" };

/** @param {string} source such as "stock/products" */
function subject(source) {
  const [kind, name] = source.split("/");
  if (name) return `${nouns[kind] || kind} ${name}`;
  return { stock: "The queue of orders over several pools", jobs: "The list of jobs" }[kind] || source;
}

/** @param {string} name */
const storeName = (name) => (name === "redis" ? "Redis" : "Database");

/**
 * @param {string} tone
 * @param {string} text
 */
const badge = (tone, text) => element("span", { class: "store" }, element("i", { class: tone }), text);

/**
 * @param {Store} store
 * @param {Trouble[]} troubles
 */
function storeBadge({ name, up }, troubles) {
  if (!up) return badge("failed", `${storeName(name)} does not answer`);
  if (name === "database" && troubles.length > 0) return badge("failed", "Database has trouble");
  return badge("done", `${storeName(name)} answers`);
}

/**
 * A screen reader would repeat the whole alert each time the age changes, so the age is hidden from it.
 * @param {string} time
 * @param {string} now
 */
const since = (time, now) =>
  [" since ", absolute(time), element("span", { "aria-hidden": "true" }, " (", relative(time, now), ")")];

/**
 * @param {string} who
 * @param {Content[]} rest
 */
const sentence = (who, ...rest) => element("p", {}, element("b", {}, who), ...rest, ".");

/** @param {Overview} overview */
function sentences({ stores, troubles, failing_tasks: tasks, time }) {
  return [
    ...stores.flatMap(({ name, down_since: down }) =>
      (down ? [sentence(storeName(name), " has not answered", ...since(down, time))] : [])),
    ...troubles.map(({ source, since: start, reason }) =>
      sentence(subject(source), " has been in trouble", ...since(start, time), ": ", reason)),
    ...tasks.map(({ source, name }) =>
      sentence(subject(source), `: its task “${name}” is failing. The log has the cause`)),
  ];
}

/**
 * @param {Content[]} badges
 * @param {Content[]} troubles
 * @param {boolean} isStale
 */
function showTop(badges, troubles, isStale) {
  show("stores", ...badges);
  show("trouble", ...troubles);
  byId("trouble").hidden = troubles.length === 0;
  for (const id of ["overview", "runs"]) byId(id).classList.toggle("stale", isStale);
}

/** @param {Overview} overview */
export function showStatus(overview) {
  showTop(overview.stores.map((store) => storeBadge(store, overview.troubles)), sentences(overview), false);
}

/**
 * Nothing is known of the stores then, so their badges go.
 * @param {string} reason
 * @param {Overview | null} last what the page still shows
 */
export function showStale(reason, last) {
  const age = last ? [" The figures below are from ", absolute(last.time), "."] : [];
  showTop([badge("failed", "Not up to date")], [element("p", {}, `${reason}. Trying again.`, ...age)], true);
}

export function clearStatus() {
  showTop([], [], false);
}
