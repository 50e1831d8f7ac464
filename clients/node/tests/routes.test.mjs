// Every route, against the real program.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Busy, InvalidRequest, NotFound, UnknownKey } from "../dist/index.js";
import { TestServer } from "../dist/testing.js";
import { collect, eventually, ODD, openShop } from "./shop.mjs";

test("the routes", async (t) => {
  const { server, shop, db } = await openShop(t, "sqlite");
  const products = shop.pool("products");
  const quantities = ({ items }) => items.map(({ quantity }) => quantity);
  t.beforeEach(() => server.reset());

  await t.test("a reservation is amended, extended, confirmed and refunded", async () => {
    const hold = await products.reserve({ id: 5, user: 6n, items: [{ key: 2, quantity: 2 }], holdMs: 60_000 });
    assert.deepEqual([hold.id, hold.user, hold.confirmedAt], ["5", "6", null]);
    assert.equal(hold.expiresAt - hold.createdAt, 60_000);
    assert.ok((await hold.extend(120_000)).expiresAt > hold.expiresAt);
    const amended = await hold.amend({ change: "more", items: [{ key: 2, quantity: 5 }] });
    assert.ok(amended.changes[0].time instanceof Date);
    assert.deepEqual(quantities(await hold.cancel({ change: "fewer", items: [{ key: 2 }] })), [4]);
    const held = await collect(products.reservations({ state: "held", key: 2, since: hold.createdAt }));
    assert.equal((await held[0].confirm()).state, "confirmed");
    assert.deepEqual(quantities(await hold.refund({ change: "back", items: [{ key: 2 }] })), [3]);
    await assert.rejects(hold.refund({ change: "none", items: [] }), InvalidRequest);
    assert.equal((await products.release(5)).state, "released");
    assert.deepEqual(await collect(products.reservations({ user: 6, until: hold.createdAt })), []);
  });

  await t.test("an order spans pools, with a composite key", async () => {
    const key = [1, "a&b"];
    const items = [{ pool: "seats", key, quantity: 2 }, { pool: "products", key: 1 }];
    await shop.stock.reserve({ id: "a", items, holdMs: 60_000 });
    assert.equal((await shop.pool("seats").levels([key])).get(key), 3);
    const order = await shop.stock.reservation("a");
    assert.deepEqual(order.items.find(({ pool }) => pool === "seats").key, key);
    await assert.rejects(order.amend({ change: 1, items: [{ pool: "seats", key, quantity: 9 }] }), {
      name: "SoldOut",
      items: [{ pool: "seats", key, requested: 7, available: 3 }],
    });
    await server.advance(60_001);
    assert.equal((await products.reservation("a")).state, "expired");
  });

  await t.test("stock is restocked, adjusted and read, and its events are exact", async () => {
    await products.restock({ id: "r", items: [{ key: ODD, quantity: 5 }] });
    const adjusted = await products.adjust({ id: "s", items: [{ key: ODD, count: 12 }], actor: "kim" });
    assert.deepEqual(adjusted.items, [{ key: ODD, before: 15, after: 12, held: 0 }]);
    assert.deepEqual(await products.levels([ODD, 99], { missing: "skip" }), new Map([[ODD, 12]]));
    await assert.rejects(products.levels([99]), UnknownKey);

    await products.reserve({ id: "a", items: [{ key: ODD }], data: { paid_at: "noon" } });
    const events = await collect(products.events.list({ pageSize: 2 }));
    assert.deepEqual(events.map(({ id, data }) => [id, data.items[0].key]), [[1, ODD], [2, ODD], [3, ODD]]);
    assert.deepEqual([events[2].data.createdAt instanceof Date, events[2].data.data], [true, { paid_at: "noon" }]);
    assert.deepEqual(await products.events.backlog(), []);
  });

  await t.test("a bad call fails alone among joined calls", async () => {
    const order = (id, more) => products.reserve({ id, items: [{ key: 1 }], ...more });
    const calls = [order("a"), order("b", { holdMS: 1 }), order("\ud800"), shop.pool("no/such?").confirm("a")];
    const results = await Promise.allSettled(calls);
    const outcomes = results.map(({ value, reason }) => value?.state ?? reason.constructor);
    assert.deepEqual(outcomes, ["confirmed", InvalidRequest, InvalidRequest, NotFound]);
  });

  await t.test("a counter adds, marks and flushes", async () => {
    const views = shop.counter("views");
    assert.deepEqual([await views.add(1, { user: "kim", by: 2 }), await views.add(1, { user: "kim" })], [true, false]);
    assert.deepEqual(await views.values([1n, ODD]), new Map([[1n, 2], [ODD, ODD]]));
    assert.deepEqual(await views.marks("kim", [1, 2]), new Map([[1, true], [2, false]]));
    assert.equal((await views.flush()).dropped, 0);
    assert.deepEqual(await db.column("SELECT view_count FROM product WHERE id = 1"), ["2"]);
  });

  await t.test("a workflow tells the loser who won", async () => {
    const orders = shop.workflow("orders");
    await db.rows("INSERT INTO orders (id, status) VALUES ('a', 'unpaid')");
    const { time } = await orders.apply("a", "pay", { actor: "kim" });
    const last = { action: "pay", actor: "kim", time };
    await assert.rejects(orders.apply("a", "pay"), { name: "WrongState", state: "paid", last });
    assert.deepEqual((await orders.history("a")).transitions, [{ ...last, from: "unpaid", to: "paid" }]);
    assert.equal((await collect(orders.events.list()))[0].data.to, "paid");
  });

  await t.test("a job is paused, run and resumed", async () => {
    const tidy = shop.job("tidy");
    assert.equal((await tidy.pause()).paused, true);
    await tidy.run();
    await eventually(async () => (await tidy.runs())[0]?.state === "succeeded");
    assert.ok((await tidy.resume()).nextTick instanceof Date);
    assert.equal((await shop.jobs())[0].lastRun.manual, true);
  });

  await t.test("a lock is shared, and is released when its body throws", async () => {
    const reader = await shop.lock("a b", { mode: "shared" });
    const failing = shop.withLock("a b", { mode: "shared" }, async () => {
      throw new Error(`${(await shop.lockStatus("a b")).holders} holders`);
    });
    await assert.rejects(failing, /2 holders/);
    await assert.rejects(shop.lock("a b"), Busy);
    await reader[Symbol.asyncDispose]();
    assert.deepEqual([reader.held, reader.signal.aborted], [false, false]);
    assert.equal(await shop.withLock("a b", {}, (lease) => lease.token > reader.token), true);
  });

  await t.test("an instance describes itself, and outlives a helper that only used it", async () => {
    await (await TestServer.start({ url: server.url })).stop();
    const [instance] = shop.instances;
    assert.deepEqual([await instance.isAlive(), await instance.isReady()], [true, true]);
    assert.match(await instance.metrics(), /^hotrow_/m);
    assert.match((await instance.openapi()).openapi, /^3\./);
    await server.stop();
    await assert.rejects(TestServer.start({ url: server.url }), /check the URL/);
  });
});

test("a test server that cannot start says why", async () => {
  await assert.rejects(TestServer.start({ program: "./no-such-program" }), /HOTROW_PROGRAM/);
  await assert.rejects(TestServer.start({ config: "no-such.toml" }), /did not start[^]*no-such\.toml/);
});
