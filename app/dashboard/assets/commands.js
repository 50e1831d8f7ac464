// The buttons that change something. A command is under way until the page shows its effect.

import { explain, isOutcomeUnknown, post } from "./api.js";
import { toText } from "./json.js";
import { button, element, notify } from "./view.js";

/**
 * @typedef {object} Command
 * @property {string} label
 * @property {string} busyLabel
 * @property {string} kind of what it acts on, as in its route
 * @property {(name: string, answer: any) => string} report
 */

/** @type {Record<string, Command>} by the last part of the route */
const commands = {
  flush: {
    label: "Flush",
    busyLabel: "Flushing…",
    kind: "counters",
    report(name, answer) {
      const [rows, deferred, dropped] = [answer.rows, answer.deferred, answer.dropped].map(toText);
      return `Flushed ${name}. Rows written: ${rows}, deferred: ${deferred}, dropped: ${dropped}.`;
    },
  },
  run: { label: "Run", busyLabel: "Starting…", kind: "jobs", report: (name) => `${name} will run soon.` },
  pause: { label: "Pause", busyLabel: "Pausing…", kind: "jobs", report: (name) => `${name} is paused.` },
  resume: { label: "Resume", busyLabel: "Resuming…", kind: "jobs", report: (name) => `${name} is resumed.` },
};

/**
 * By "KIND/NAME". `answeredBy` is hotrow's time in the first overview after the command's answer.
 * @type {Map<string, {action: string, isAnswered: boolean, answeredBy?: string}>}
 */
const underWay = new Map();

/**
 * No button, if the key's role may not use it.
 * @param {Overview} overview
 * @param {string} action
 * @param {string} name
 */
export function commandButton({ role }, action, name) {
  if (role !== "admin") return "";
  const { label, busyLabel, kind } = commands[action];
  const running = underWay.get(`${kind}/${name}`);
  if (!running) return button(label, action, name);
  const isOwn = running.action === action;
  return element("button", { "disabled": "", "aria-busy": `${isOwn}` }, isOwn ? busyLabel : label);
}

/**
 * Ends the commands whose effect the overview shows, since its figures were read after their answers.
 * @param {Overview} overview
 */
export function settleCommands({ time, stats_read_at: readAt }) {
  for (const [target, command] of underWay) {
    if (!command.isAnswered) continue;
    command.answeredBy = command.answeredBy || time;
    if (readAt && readAt >= command.answeredBy) underWay.delete(target);
  }
}

/**
 * The command is under way as soon as this returns its promise.
 * @param {string} action
 * @param {string} name
 */
export async function runCommand(action, name) {
  const { kind, report } = commands[action];
  const target = `${kind}/${name}`;
  const command = { action, isAnswered: false };
  underWay.set(target, command);
  try {
    notify(report(name, await post(`v1/${target}/${action}`)));
  } catch (failure) {
    notify(`${name}: ${explain(failure)}.${isOutcomeUnknown(failure) ? " It may have been done." : ""}`);
  }
  command.isAnswered = true;
}
