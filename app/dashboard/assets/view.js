// Builds and updates the page. Text only ever becomes a text node, so a key that holds HTML stays text.

/** @typedef {Node | string} Content */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id of an input, a select or a button */
export function control(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {Content[]} children
 */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function copyAttributes(old, fresh) {
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
}

/**
 * @param {Node} parent
 * @param {Node[]} wanted
 */
function patchChildren(parent, wanted) {
  for (const spare of [...parent.childNodes].slice(wanted.length)) spare.remove();
  wanted.forEach((fresh, index) => {
    const old = parent.childNodes[index];
    if (!old) return parent.appendChild(fresh);
    if (old.isEqualNode(fresh)) return;
    const isAlike = old instanceof Element && fresh instanceof Element && old.tagName === fresh.tagName;
    if (!isAlike) return old.replaceWith(fresh);
    copyAttributes(old, fresh);
    patchChildren(old, [...fresh.childNodes]);
  });
}

/**
 * Changes only what differs, so that focus, selections and half-made clicks outlive a refresh.
 * @param {string} id
 * @param {Content[]} content
 */
export function show(id, ...content) {
  patchChildren(byId(id), [...element("div", {}, ...content).childNodes]);
}

/**
 * @param {Content[]} headings
 * @param {(Content | Content[])[][]} rows
 * @param {number} [firstAtEnd] from this column on, cells are aligned to the end
 */
export function table(headings, rows, firstAtEnd = 1) {
  /** @type {(tag: string, cells: (Content | Content[])[]) => Node} */
  const row = (tag, cells) =>
    element("tr", {}, ...cells.map((cell, i) =>
      element(tag, { class: i < firstAtEnd ? "" : "end" }, ...[cell].flat())));
  return element("table", {}, row("th", headings), ...rows.map((cells) => row("td", cells)));
}

/** @param {string} text */
export const empty = (text) => element("p", { class: "empty" }, text);
/** @param {string} text */
export const failed = (text) => element("p", { class: "failed" }, text);
/** @param {string} text */
export const code = (text) => element("code", {}, text);
/** @param {string} text */
export const aside = (text) => element("small", {}, text);

/**
 * @param {string} tone a class of style.css
 * @param {string} text
 */
export const toned = (tone, text) => element("span", { class: tone }, text);

/**
 * @param {string} tone
 * @param {string} label
 * @param {number | null} value
 */
export const figure = (tone, label, value) =>
  element("div", {}, element("b", { class: tone }, number(value)), aside(label));

/**
 * A button that main.js handles.
 * @param {string} label
 * @param {string} action
 * @param {string} name of what it acts on
 */
export const button = (label, action, name) =>
  element("button", { "data-action": action, "data-name": name, "aria-label": `${label} ${name}` }, label);

/**
 * Sets the options of a select, and keeps the choice if it is still among them.
 * @param {string} id
 * @param {string[]} values
 * @param {(value: string) => string} [labelOf]
 */
export function offer(id, values, labelOf = (value) => value) {
  const chosen = control(id).value;
  show(id, ...values.map((value) => element("option", { value }, labelOf(value))));
  const next = values.includes(chosen) ? chosen : values[0] || "";
  if (control(id).value !== next) control(id).value = next;
}

/**
 * @param {string} id of a form
 * @param {() => unknown} handle
 */
export function onSubmit(id, handle) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

/** @param {number | null} value */
export function number(value) {
  if (value === null) return "–";
  return value.toLocaleString("en", { maximumFractionDigits: value < 1 ? 2 : value < 10 ? 1 : 0 });
}

/**
 * A stock level, with all its digits.
 * @param {string | null} available
 */
export function level(available) {
  if (available === null) return toned("quiet", "unlimited");
  if (Number(available) === 0) return toned("hot", "sold out");
  return available.replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

let noticeTimer = 0;

/** @param {string} text */
export function notify(text) {
  show("notice", text);
  byId("notice").hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (byId("notice").hidden = true), 6000);
}
