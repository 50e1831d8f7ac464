// Every time on the page is in the browser's zone, and names it.

import { element } from "./view.js";

// Swedish writes a date and a time in the order of ISO 8601.
const clockFormat = new Intl.DateTimeFormat("sv", {
  year: "numeric", month: "2-digit", day: "2-digit", hour: "2-digit", minute: "2-digit", second: "2-digit",
});
const zoneFormat = new Intl.DateTimeFormat("en", { timeZoneName: "short" });

export const zoneName = clockFormat.resolvedOptions().timeZone;

/**
 * Such as "2030-03-01 20:00:00 GMT+9".
 * @param {string} time
 */
export function localTime(time) {
  const date = new Date(time);
  const zone = zoneFormat.formatToParts(date).filter(({ type }) => type === "timeZoneName")[0];
  return `${clockFormat.format(date)}\u00a0${zone.value}`;
}

/**
 * A line can break only after the date.
 * @param {string} time
 */
export function absolute(time) {
  const [date, clock] = localTime(time).split(" ");
  return element("time", { datetime: time }, element("span", {}, date), " ", element("span", {}, clock));
}

/** @param {number} ms */
export function duration(ms) {
  /** @type {[number, string][]} */
  const units = [[86400000, "d"], [3600000, "h"], [60000, "min"]];
  const [size, unit] = units.find(([each]) => ms >= 2 * each) || (ms < 1000 ? [1, "ms"] : [1000, "s"]);
  return `${Math.round(ms / size)}\u00a0${unit}`;
}

/**
 * Such as "in 3 min". Both times are hotrow's, so the browser's clock does not matter.
 * @param {string} time
 * @param {string} now
 */
export function relative(time, now) {
  const ms = Date.parse(time) - Date.parse(now);
  const text = Math.abs(ms) < 1000 ? "now" : ms > 0 ? `in ${duration(ms)}` : `${duration(-ms)} ago`;
  return element("time", { datetime: time, title: localTime(time) }, text);
}
