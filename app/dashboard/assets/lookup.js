// Finds one reservation, row, count or lock, through the same routes as any caller.

import { clearAnswer, showAnswer } from "./answers.js";
import { get } from "./api.js";
import { details } from "./details.js";
import { byId, control, offer, onSubmit } from "./view.js";

/** @typedef {{label: string, path: string, field: string}} Lookup */

/** @type {Map<string, Lookup>} by path */
let lookups = new Map();

/**
 * @param {string} source
 * @returns {Lookup[]}
 */
function lookupsOf(source) {
  const [kind, name = "all pools"] = source.split("/");
  /** @type {(label: string, route: string, field: string) => Lookup} */
  const at = (label, route, field) => ({ label: `${label} ${name}`, path: `v1/${source}/${route}`, field });
  if (source === "stock") return [at("Reservation in", "reservation", "id")];
  if (kind === "stock") return [at("Reservation in", "reservation", "id"), at("Level in", "levels", "key")];
  if (kind === "workflows") return [at("History in", "history", "key")];
  if (kind === "counters") return [at("Count in", "values", "key")];
  return kind === "locks" ? [{ label: "Lock", path: "v1/locks", field: "name" }] : [];
}

function showFields() {
  const chosen = lookups.get(control("lookup-kind").value);
  control("lookup-text").disabled = !chosen;
  control("lookup-text").placeholder = chosen ? chosen.field : "";
  control("lookup-data").hidden = !chosen || !chosen.path.endsWith("/levels");
}

/** @param {Overview} overview */
export function offerLookups({ sources }) {
  lookups = new Map([...sources].reverse().flatMap(lookupsOf).map((lookup) => [lookup.path, lookup]));
  offer("lookup-kind", [...lookups.keys()], (path) => /** @type {Lookup} */ (lookups.get(path)).label);
  showFields();
}

function lookUp() {
  const chosen = lookups.get(control("lookup-kind").value);
  if (!chosen) return;
  const query = { [chosen.field]: control("lookup-text").value };
  const data = control("lookup-data");
  if (!data.hidden && data.value) query.data = data.value;
  showAnswer("found", ["lookup-text"], async () => details(await get(chosen.path, query)));
}

/**
 * @param {string} pool
 * @param {string} id
 */
export function lookUpReservation(pool, id) {
  control("lookup-kind").value = `v1/stock/${pool}/reservation`;
  control("lookup-text").value = id;
  showFields();
  lookUp();
  byId("lookup").scrollIntoView({ block: "center" });
}

export function wireLookup() {
  onSubmit("lookup", lookUp);
  byId("lookup-kind").addEventListener("change", () => {
    clearAnswer("found");
    showFields();
  });
}
