// Shows the answer to what a form has asked.

import { explain } from "./api.js";
import { control, element, empty, failed, show } from "./view.js";

/** @typedef {import("./view.js").Content} Content */

/** @type {Map<string, object>} by the id of a place, the question whose answer it waits for */
const questions = new Map();

const outerBlanks = /^[\s\u200b]+|[\s\u200b]+$/g;

/**
 * A blank may be part of an id, so the text is sent as it is. But mostly the blank was pasted by mistake.
 * @param {string[]} inputs their ids
 */
function blankHints(inputs) {
  return inputs.map((id) => control(id).value)
    .filter((text) => text.replace(outerBlanks, "") !== text)
    .map((text) => element("p", { class: "hint" }, `“${text}” starts or ends with a blank. Try it without.`));
}

/**
 * Empties the place, and drops the answer that it waits for.
 * @param {string} id
 */
export function clearAnswer(id) {
  questions.delete(id);
  show(id);
}

/**
 * Clears the place at once, and shows the answer unless something else has been asked since.
 * @param {string} id of the place
 * @param {string[]} inputs the ids of the fields that hold ids or keys
 * @param {() => Promise<Content[]>} ask
 */
export async function showAnswer(id, inputs, ask) {
  const question = {};
  questions.set(id, question);
  const hints = blankHints(inputs);
  show(id, empty("Waiting for the answer…"));
  const content = await ask().catch((failure) => [failed(explain(failure))]);
  if (questions.get(id) !== question) return;
  show(id); // a patched element would keep its old listeners
  show(id, ...hints, ...content);
}
