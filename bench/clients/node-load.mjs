// One Node process in which 200 buyers each order one unit after another.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Hotrow } from "../../clients/node/dist/index.js";

const BUYERS = 200;
const WARM_UP_MS = 2000;

const [mode, seconds] = process.argv.slice(2);
if (!["batched", "unbatched"].includes(mode) || !(seconds > 0)) {
  console.error("Usage: node-load batched|unbatched SECONDS");
  process.exit(2);
}

const hotrow = new Hotrow({ urls: process.env.HOTROW_URL, batching: mode === "batched" });
const products = hotrow.pool("products");
const run = randomUUID().slice(0, 8);
let started = 0;
let total = 0;
let stopping = false;

async function buy() {
  while (!stopping) {
    await products.reserve({ id: `${run}-${++started}`, items: [{ key: 1 }] });
    total++;
  }
}

async function measure() {
  await sleep(WARM_UP_MS);
  const before = { total, time: performance.now() };
  await sleep(seconds * 1000);
  stopping = true;
  return { operations: total - before.total, seconds: (performance.now() - before.time) / 1000 };
}

const [measured] = await Promise.all([measure(), ...Array.from({ length: BUYERS }, buy)]);
await hotrow.close();
console.log(JSON.stringify({ ...measured, total }));
