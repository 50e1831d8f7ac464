// Converts between the client's camelCase objects and the snake_case of the HTTP API.
// A field that the client does not know passes through, so hotrow refuses a misspelt one, and a new one is kept.
import { isObject, stringifyJson, stringifyMembers } from "./json.js";
import { memoize } from "./memoize.js";
import { type Key, toText } from "./values.js";

// The names inside these fields are the user's own.
const VERBATIM = new Set(["data", "row", "any", "payload", "tokens"]);
const TIME = /_at$|^(?:at|time|since|tick|next_tick|next_retry|oldest_due)$/;

const toSnakeCase = memoize((name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));
const quoteInSnakeCase = memoize((name) => JSON.stringify(toSnakeCase(name)));

const describeField = memoize((name) => ({
  name: name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()),
  convert: converterOf(name),
}));

export function encodeBody(fields: object): string {
  return stringifyMembers(fields, quoteInSnakeCase);
}

/** The query string, with its question mark. `keys` becomes one `key` parameter for each key. */
export function encodeQuery(fields: object): string {
  const pairs = Object.entries(fields).flatMap(([name, value]: [string, unknown]) => {
    if (name === "keys") return (value as Key[]).map((key) => pair("key", toText(key)));
    if (value === undefined || value === null) return [];
    if (name === "data") return [pair(name, stringifyJson(value))];
    return [pair(toSnakeCase(name), value instanceof Date ? value.toISOString() : toText(value as Key))];
  });
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

/** A parsed answer, with camelCase names, and a Date for each time. */
export function decode(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(decode);
  if (!isObject(value)) return value;
  const decoded: Record<string, unknown> = {};
  for (const wireName of Object.keys(value)) {
    const { name, convert } = describeField(wireName);
    decoded[name] = convert(value[wireName]);
  }
  return decoded;
}

function converterOf(name: string): (value: unknown) => unknown {
  if (VERBATIM.has(name)) return (value) => value;
  if (TIME.test(name)) return (value) => (typeof value === "string" ? new Date(value) : value);
  return decode;
}

function pair(name: string, value: string): string {
  return `${encodeURIComponent(name)}=${encodeURIComponent(value)}`;
}
