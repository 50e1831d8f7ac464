// JSON that never rounds a number.
import { isInteger, isNumber, isSafeNumber, parse } from "lossless-json";

/** A decimal number with more digits than a JavaScript number can hold. */
export class ExactNumber {
  constructor(readonly text: string) {
    if (!isNumber(text)) throw new SyntaxError(`${JSON.stringify(text)} is not a JSON number`);
    Object.freeze(this);
  }

  toString(): string {
    return this.text;
  }
}

// A double holds every number that has at most 15 digits and no exponent.
const LONG_NUMBER = /(?:^|[:,[])\s*-?(?:[\d.]{16}|[\d.]+[eE])/;

/** Like JSON.parse, but a number that it would round becomes a bigint, or an ExactNumber if it is not an integer. */
export function parseJson(text: string): unknown {
  if (!LONG_NUMBER.test(text)) return JSON.parse(text);
  return parse(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
}

function parseNumber(text: string): number | bigint | ExactNumber {
  if (isSafeNumber(text)) return Number(text);
  return isInteger(text) ? BigInt(text) : new ExactNumber(text);
}

/** Like JSON.stringify, but it writes a bigint or an ExactNumber, and throws for a number that may be rounded. */
export function stringifyJson(value: unknown): string {
  switch (typeof value) {
    case "string":
    case "boolean":
      return JSON.stringify(value);
    case "number":
      return stringifyNumber(value);
    case "bigint":
      return value.toString();
    case "undefined":
      return "null";
    case "object":
      return value === null ? "null" : stringifyObject(value);
    default:
      throw new TypeError(`a ${typeof value} cannot be written as JSON`);
  }
}

function stringifyNumber(value: number): string {
  if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return String(value);
  if (!Number.isFinite(value)) throw new RangeError(`${value} cannot be written as JSON`);
  throw new RangeError(`${value} is an unsafe number, which may have been rounded: use a bigint or a string`);
}

function stringifyObject(value: object): string {
  if (Array.isArray(value)) return `[${Array.from(value, stringifyJson).join(",")}]`;
  if (value instanceof ExactNumber) return value.text;
  // Its toJSON gives null, which hotrow would take as no time at all.
  if (value instanceof Date && Number.isNaN(value.getTime())) throw new RangeError("an invalid Date cannot be written");
  if ("toJSON" in value && typeof value.toJSON === "function") return stringifyJson(value.toJSON.call(value));
  return stringifyMembers(value, JSON.stringify);
}

/** Writes an object, with each member's name as `quote` writes it. Members that are undefined are left out. */
export function stringifyMembers(object: object, quote: (name: string) => string): string {
  let members = "";
  for (const name of Object.keys(object)) {
    const value = (object as Record<string, unknown>)[name];
    if (value !== undefined) members += `${members && ","}${quote(name)}:${stringifyJson(value)}`;
  }
  return `{${members}}`;
}

/** Whether a parsed value was a JSON object. */
export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}
