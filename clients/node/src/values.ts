import { stringifyJson } from "./json.js";

export type KeyPart = string | number | bigint;

/** Names a row. A composite key is an array. In an answer, an integer is a bigint only if a number would round it. */
export type Key = KeyPart | readonly KeyPart[];

/** An id or a user. hotrow compares these as text. */
export type Id = string | number | bigint;

/** The value of a column. It is a bigint only if a number would round it. */
export type Count = number | bigint;

/** A value as it is written in a query, or bound to a text column. It throws for an unsafe number. */
export function toText(value: Key): string {
  return typeof value === "string" ? value : stringifyJson(value);
}

/** Gives each row of an answer the caller's own key, since a key comes back from a query as text. */
export function byKey<K extends Key, Row extends { key: Key }, Value>(
  keys: readonly K[],
  rows: readonly Row[],
  valueOf: (row: Row) => Value,
): Map<K, Value> {
  const found = new Map(rows.map((row) => [toText(row.key), row]));
  const values = new Map<K, Value>();
  for (const key of keys) {
    const row = found.get(toText(key));
    if (row) values.set(key, valueOf(row));
  }
  return values;
}
