// The tables: each takes its part of the overview, and gives what to show.

import { aside, button, code, duration, element, empty, number, relative, table, toned } from "./view.js";

/** @param {Overview} overview */
export function storePanel({ stores }) {
  return stores.map(({ name, up }) => {
    const text = `${name === "redis" ? "Redis" : "Database"} ${up ? "answers" : "does not answer"}`;
    return element("span", { class: "store" }, element("i", { class: up ? "done" : "failed" }), text);
  });
}

/** @param {Overview} overview */
export function hotKeyPanel({ hot_keys: keys }) {
  if (keys.length === 0) return [empty("No key has been asked for.")];
  return keys.map(({ source, key, requests }) =>
    element("div", { class: "hot-key" },
      element("span", { title: `${key} in ${source}` }, code(key), " ", aside(source)),
      element("b", {}, number(requests)),
      element("progress", { max: `${keys[0].requests}`, value: `${requests}`, "aria-hidden": "true" })));
}

/** @param {string | null} available */
function level(available) {
  if (available === null) return toned("quiet", "unlimited");
  if (Number(available) === 0) return toned("hot", "sold out");
  return available.replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

/** @param {Overview} overview */
export function poolPanel({ pools }) {
  if (pools.length === 0) return [empty("The config has no pools.")];
  return pools.map(({ name, holds, rows }) =>
    table(
      [element("span", {}, element("b", {}, name), ` · ${number(holds)} ${holds === 1 ? "hold" : "holds"}`),
        "Available"],
      rows.map(({ key, available, row }) => [
        [code(key), " ", toned("quiet", Object.values(row || {}).join(" · "))],
        level(available),
      ])));
}

/** @param {Overview} overview */
export function counterPanel({ counters }) {
  if (counters.length === 0) return [empty("The config has no counters.")];
  const rows = counters.map(({ name, pending, deferred, dropped }) => [
    code(name),
    number(pending),
    toned(deferred ? "refused" : "", number(deferred)),
    toned(dropped ? "failed" : "", number(dropped)),
    button("Flush", "flush", name),
  ]);
  return [table(["Counter", "Keys", "Deferred", "Dropped", ""], rows)];
}

/** @param {Overview} overview */
export function lockPanel({ locks, stores }) {
  if (!locks) return [empty("Locks need Redis in the config.")];
  if (stores.some(({ name, up }) => name === "redis" && !up)) return [empty("The locks cannot be read.")];
  if (locks.length === 0) return [empty("None is held.")];
  const rows = [...locks].sort((a, b) => b.waiters - a.waiters).map((lock) => [
    [code(lock.name), aside(lock.shared ? "shared" : "")],
    number(lock.holders),
    toned(lock.waiters ? "refused" : "", number(lock.waiters)),
    lock.expires_in_ms === null ? "–" : duration(lock.expires_in_ms),
  ]);
  return [table(["Lock", "Holders", "Waiters", "Lease left"], rows)];
}

/** @param {Overview} overview */
export function topicPanel({ topics, time }) {
  if (!topics) return [empty("The config has no Kafka.")];
  const rows = topics.map(({ way, source, topic, waiting, since }) => [
    [code(topic), aside(way === "out" ? `from ${source}` : `into ${source}, this instance's partitions`)],
    number(waiting),
    since ? relative(since, time) : "–",
  ]);
  return [table(["Topic", "Waiting", "Oldest"], rows)];
}
