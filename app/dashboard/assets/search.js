// Lists a pool's reservations by user, product and state.

import { clearAnswer, showAnswer } from "./answers.js";
import { get } from "./api.js";
import { lines } from "./details.js";
import { toText } from "./json.js";
import { lookUpReservation } from "./lookup.js";
import { parseKey } from "./pools.js";
import { absolute } from "./time.js";
import { aside, byId, control, element, empty, failed, onSubmit, table } from "./view.js";

/** @typedef {{pool: string, user: string, key: string, state: string}} Search */

const pageSize = "50";

/** @param {unknown} key the same text whether a part is a number or a string */
const spelling = (key) => JSON.stringify([key].flat().map(toText));

/**
 * The route takes a key only with state=held, so for other states the user's list is filtered here.
 * @param {Search} search
 * @param {string | null} cursor
 * @returns {Promise<ReservationPage>}
 */
async function readPage({ pool, user, key, state }, cursor) {
  const isFilteredHere = key !== "" && state !== "held";
  const fields = { user, state, key: isFilteredHere ? "" : key, cursor: cursor || "", limit: pageSize };
  const query = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== ""));
  /** @type {ReservationPage} */
  const page = await get(`v1/stock/${pool}/reservations`, query);
  if (!isFilteredHere) return page;
  const wanted = spelling(parseKey(pool, key));
  const reservations = page.reservations
    .filter(({ items }) => items.some((item) => spelling(item.key) === wanted));
  return { ...page, reservations };
}

/**
 * @param {string} label
 * @param {string} style a class of style.css
 * @param {() => void} handle
 */
function clickable(label, style, handle) {
  const made = element("button", { class: style }, label);
  made.addEventListener("click", handle);
  return made;
}

/**
 * @param {string} pool
 * @param {Reservation} reservation
 */
function reservationRow(pool, { id, state, user, items, created_at: createdAt }) {
  return [
    [
      clickable(id, "link", () => lookUpReservation(pool, id)),
      element("small", {}, createdAt ? absolute(createdAt) : ""),
    ],
    [state, aside(user || "")],
    lines(items),
  ];
}

/**
 * @param {Search} search
 * @param {ReservationPage} earlier the pages so far
 */
async function listMore(search, earlier) {
  if (!search.user && search.state !== "held") return [failed("Enter a user, or choose the state held.")];
  const { reservations: next, cursor } = await readPage(search, earlier.cursor);
  const reservations = [...earlier.reservations, ...next];
  const rows = reservations.map((each) => reservationRow(search.pool, each));
  const none = empty(cursor ? "None of the latest reservations matches." : "No reservation matches.");
  return [
    rows.length > 0 ? table(["Id, created", "State, user", "Items"], rows, Infinity) : none,
    ...(cursor ? [clickable("Show older", "older", () => showList(search, { reservations, cursor }))] : []),
  ];
}

/**
 * @param {Search} search
 * @param {ReservationPage} earlier
 */
async function showList(search, earlier) {
  const scrolled = earlier.cursor ? byId("reservations").scrollTop : 0;
  await showAnswer("reservations", ["search-user", "search-key"], () => listMore(search, earlier));
  byId("reservations").scrollTop = scrolled;
}

export function wireSearch() {
  onSubmit("search", () => {
    const [pool, user, key, state] = ["pool", "user", "key", "state"]
      .map((id) => control(`search-${id}`).value);
    showList({ pool, user, key, state }, { reservations: [], cursor: null });
  });
  for (const id of ["search-pool", "search-state"]) {
    byId(id).addEventListener("change", () => clearAnswer("reservations"));
  }
}
