// The tables: each takes its part of the overview, and gives what to show.

import { commandButton } from "./commands.js";
import { jobPanel } from "./jobs.js";
import { parseExactly, toText } from "./json.js";
import { duration, relative } from "./time.js";
import { aside, code, element, empty, level, number, show, table, toned } from "./view.js";

/** @param {Overview} overview */
function hotKeyPanel({ hot_keys: keys }) {
  if (keys.length === 0) return [empty("No key has been asked for.")];
  return keys.map(({ source, key, requests }) =>
    element("div", { class: "hot-key" },
      element("span", { title: `${key} in ${source}` }, code(key), " ", aside(source)),
      element("b", {}, number(requests)),
      element("progress", { max: `${keys[0].requests}`, value: `${requests}`, "aria-hidden": "true" })));
}

/** @param {PoolRow} row */
function poolRow({ key, available, row }) {
  const included = Object.values(parseExactly(row || "{}")).filter((value) => value !== null);
  return [[code(key), " ", toned("quiet", included.map(toText).join(" · "))], level(available)];
}

/** @param {Overview} overview */
function poolPanel({ pools, troubles }) {
  if (pools.length === 0) return [empty("The config has no pools.")];
  return pools.map(({ name, holds, rows }) => {
    const isInTrouble = troubles.some(({ source }) => source === `stock/${name}`);
    const title = element("span", {},
      element("b", {}, name),
      ` · ${number(holds)} ${holds === 1 ? "hold" : "holds"}`,
      toned("failed", isInTrouble ? " · in trouble" : ""));
    const note = toned("quiet", rows ? "It has no rows." : "Its rows cannot be read.");
    return table([title, "Available"], rows && rows.length > 0 ? rows.map(poolRow) : [[note, ""]]);
  });
}

/** @param {Overview} overview */
function counterPanel(overview) {
  const { counters } = overview;
  if (counters.length === 0) return [empty("The config has no counters.")];
  const rows = counters.map(({ name, pending, deferred, dropped }) => [
    code(name),
    number(pending),
    toned(deferred ? "refused" : "", number(deferred)),
    toned(dropped ? "failed" : "", number(dropped)),
    commandButton(overview, "flush", name),
  ]);
  return [table(["Counter", "Keys", "Deferred", "Dropped", ""], rows)];
}

/** @param {Overview} overview */
function roomPanel({ rooms }) {
  if (rooms.length === 0) return [empty("The config has no waiting rooms.")];
  const rows = rooms.map(({ name, waiting, inside, capacity }) => [
    code(name),
    number(waiting),
    `${number(inside)} of ${number(capacity)}`,
  ]);
  return [table(["Room", "Waiting", "Inside"], rows)];
}

/** @param {Overview} overview */
function limitPanel({ limits }) {
  if (limits.length === 0) return [empty("The config has no rate limits.")];
  const rows = limits.map(({ name, allowed, refused }) => [
    code(name),
    number(allowed),
    toned(refused ? "refused" : "", number(refused)),
  ]);
  return [table(["Limit", "Allowed", "Refused"], rows)];
}

/** @param {HeldLock} lock */
function lockKind({ shared, permits }) {
  if (permits > 1) return `${number(permits)} permits`;
  return shared ? "shared" : "";
}

/** @param {Overview} overview */
function lockPanel({ locks, stores }) {
  if (!locks) return [empty("Locks need Redis in the config.")];
  if (stores.some(({ name, up }) => name === "redis" && !up)) return [empty("The locks cannot be read.")];
  if (locks.length === 0) return [empty("None is held.")];
  const rows = [...locks].sort((a, b) => b.waiters - a.waiters).map((lock) => [
    [code(lock.name), aside(lockKind(lock))],
    number(lock.holders),
    toned(lock.waiters ? "refused" : "", number(lock.waiters)),
    lock.expires_in_ms === null ? "–" : duration(lock.expires_in_ms),
  ]);
  return [table(["Lock", "Holders", "Waiters", "Lease left"], rows)];
}

/** @param {Overview} overview */
function topicPanel({ topics, time }) {
  if (!topics) return [empty("The config has no Kafka.")];
  if (topics.length === 0) return [empty("No topic is in use, or none can be read.")];
  const rows = topics.map(({ way, source, topic, waiting, since }) => [
    [code(topic), aside(way === "out" ? `from ${source}` : `into ${source}, this instance's partitions`)],
    number(waiting),
    since ? relative(since, time) : "–",
  ]);
  return [table(["Topic", "Waiting", "Oldest"], rows)];
}

/**
 * By the id of its place in index.html. To add a panel, add a card there and a line here.
 * @type {Record<string, (overview: Overview) => Node[]>}
 */
const panels = {
  "hot-keys": hotKeyPanel,
  "pools": poolPanel,
  "counters": counterPanel,
  "rooms": roomPanel,
  "limits": limitPanel,
  "locks": lockPanel,
  "jobs": jobPanel,
  "topics": topicPanel,
};

/** @param {Overview} overview */
export function showPanels(overview) {
  for (const [id, panel] of Object.entries(panels)) show(id, ...panel(overview));
}
