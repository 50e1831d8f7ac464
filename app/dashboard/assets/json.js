// Users' JSON, whose numbers may have more digits than a double holds. These functions are pure.

/** A number, spelled as it came. */
export class Digits {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }
}

const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
// Numbers pass through JSON.parse as strings that start with this, which no user's string does.
const numberMark = `number ${Math.random()} `;

/**
 * As JSON.parse, but every number becomes Digits.
 * @param {string} text
 * @returns {any}
 */
export function parseExactly(text) {
  const quote = (/** @type {string} */ token) => (token[0] === '"' ? token : `"${numberMark}${token}"`);
  return JSON.parse(text.replace(stringOrNumber, quote), (_name, value) => {
    const isNumber = typeof value === "string" && value.startsWith(numberMark);
    return isNumber ? new Digits(value.slice(numberMark.length)) : value;
  });
}

/**
 * As JSON.stringify, with Digits as numbers, and with blanks at which a line can break.
 * @param {unknown} value
 * @returns {string}
 */
export function toJson(value) {
  if (value instanceof Digits) return value.text;
  if (Array.isArray(value)) return `[${value.map(toJson).join(", ")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value).map(([name, each]) => `${toJson(name)}: ${toJson(each)}`).join(", ")}}`;
}

/**
 * A string as it is, and anything else as JSON.
 * @param {unknown} value
 */
export function toText(value) {
  return typeof value === "string" ? value : toJson(value);
}
