// Finds one reservation, row, count or lock, through the same routes as any caller.

import { explain, get } from "./api.js";
import { code, control, element, empty, localTime, show, table } from "./view.js";

/** @typedef {{label: string, path: string, field: string}} Lookup */

/** @type {Lookup[]} */
let lookups = [];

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
  return [{ label: "Lock", path: "v1/locks", field: "name" }];
}

function chosen() {
  return lookups[Number(control("lookup-kind").value)];
}

/** @param {string[]} sources */
export function offerLookups(sources) {
  lookups = [...sources].reverse().flatMap(lookupsOf);
  show("lookup-kind", ...lookups.map(({ label }, index) => element("option", { value: `${index}` }, label)));
  control("lookup-text").disabled = lookups.length === 0;
  control("lookup-text").placeholder = chosen() ? chosen().field : "";
}

/** @param {unknown} value */
const asCode = (value) => code(typeof value === "string" ? value : JSON.stringify(value));

/**
 * @param {string} name
 * @param {Record<string, unknown>[]} list
 */
function listTable(name, list) {
  if (list.length === 0) return empty(`No ${name}.`);
  const columns = Object.keys(list[0]);
  /** @type {(item: Record<string, unknown>, column: string) => Node | string} */
  const cell = (item, column) => (column === "time" ? localTime(`${item.time}`) : asCode(item[column]));
  return table(columns, list.map((item) => columns.map((column) => cell(item, column))), columns.length);
}

const lists = ["items", "changes", "transitions", "levels", "values"];

/** @param {Record<string, any>} answer its plain members make one table, and each list another */
function describe(answer) {
  const plain = Object.entries(answer)
    .filter(([name, value]) => value !== null && name !== "replayed" && !lists.includes(name));
  return [
    ...(plain.length > 0 ? [table([], plain.map(([name, value]) => [name, asCode(value)]), 2)] : []),
    ...lists.filter((name) => name in answer).map((name) => listTable(name, answer[name])),
  ];
}

export async function lookUp() {
  if (!chosen()) return;
  const { path, field } = chosen();
  try {
    show("found", ...describe(await get(path, { [field]: control("lookup-text").value })));
  } catch (failure) {
    show("found", element("p", { class: "failed" }, explain(failure)));
  }
}
