// Lays out an answer of the API, whatever members it has.

import { toText } from "./json.js";
import { absolute } from "./time.js";
import { code, element, empty, level, table } from "./view.js";

/** @typedef {Record<string, any>} Members */

const lists = ["items", "changes", "transitions", "levels", "values"];

/**
 * Each line as "products 7 × 2".
 * @param {Members[]} items
 */
export function lines(items) {
  return items.map(({ pool, key, quantity }) =>
    element("div", {}, pool ? `${pool} ` : "", code(toText(key)), ` ×\u00a0${toText(quantity)}`));
}

/**
 * @param {string} name one of hotrow's, and never a member of the user's JSON
 * @param {any} value
 */
function cell(name, value) {
  if (name === "available") return level(value === null ? null : toText(value));
  if (value === null || value === undefined) return "–";
  if (name === "time" || name.endsWith("_at")) return absolute(value);
  return name === "items" ? lines(value) : code(toText(value));
}

/**
 * @param {string} name
 * @param {Members[]} list
 */
function listTable(name, list) {
  if (list.length === 0) return empty(`No ${name}.`);
  const columns = [...new Set(list.flatMap(Object.keys))];
  return table(columns, list.map((item) => columns.map((column) => cell(column, item[column]))), Infinity);
}

/** @param {Members} answer its plain members make one table, and each list another */
export function details(answer) {
  const plain = Object.entries(answer)
    .filter(([name, value]) => value !== null && name !== "replayed" && !lists.includes(name))
    .map(([name, value]) => [name, cell(name, value)]);
  return [
    ...(plain.length > 0 ? [table([], plain, Infinity)] : []),
    ...lists.filter((name) => name in answer).map((name) => listTable(name, answer[name])),
  ];
}
