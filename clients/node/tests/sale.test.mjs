// Rooms, limits, semaphores, multi-locks, tasks and workers, against the real program.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import * as example from "../../../examples/node/sale.mjs";
import { Busy, Hotrow, InvalidRequest, NotAdmitted, NotFound } from "../dist/index.js";
import { eventually, ODD, openShop } from "./shop.mjs";

const CONFIG = `
rooms.concert = { rate = 1000, capacity = 1 }
stock.tickets = { table = "ticket", key = "id", remaining = "stock", room = "concert" }
limits.checkout = { rate = 1, per = "1h", burst = 2 }
jobs.remind = { worker = true, retries = 0 }
jobs.slow = { worker = true, retries = 0, lease = "2s", timeout = "1s" }
`;
const TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

async function ended(job, id) {
  await eventually(async () => (await job.task(id)).finishedAt);
  return job.task(id);
}

/** Starts `work(signal)`, and returns a function that stops it and waits for its end. */
function start(t, work) {
  const controller = new AbortController();
  const working = work(controller.signal);
  t.after(() => controller.abort());
  return () => (controller.abort(), working);
}

test("on PostgreSQL", async (t) => {
  const { server, db } = await openShop(t, "postgres", CONFIG);
  const errors = [];
  const shop = new Hotrow({ urls: server.url, onError: (error) => errors.push(error), traceparent: () => TRACE });
  const remind = shop.job("remind");

  await t.test("a room admits in turn, and its pool needs the ticket", async () => {
    const room = shop.room("concert");
    await eventually(async () => (await room.join("kim")).state === "admitted");
    const { ticket, expiresAt } = await room.join("kim");
    assert.ok(expiresAt instanceof Date);
    assert.equal((await example.queueOrHold(shop, "b", "lee")).position, 1);
    assert.deepEqual(await room.status(), { waiting: 1, inside: 1 });

    const tickets = shop.pool("tickets");
    await assert.rejects(tickets.reserve({ id: "b", user: "lee", ticket, items: [{ key: 8 }] }), NotAdmitted);
    assert.ok((await example.queueOrHold(shop, "a", "kim")).payBy instanceof Date);
    const more = { change: "more", items: [{ key: 8, quantity: 2 }] };
    await assert.rejects(tickets.amend("a", more), NotAdmitted);
    assert.equal((await tickets.amend("a", { ...more, ticket })).items[0].quantity, 2);
    await eventually(async () => (await example.queueOrHold(shop, "b", "lee")).payBy);
  });

  await t.test("a limit refuses the key that has used it up", async () => {
    assert.deepEqual(await shop.limit("checkout").take(7n, 2), { allowed: true, remaining: 0, retryAfterMs: 0 });
    assert.equal((await example.throttle(shop, "7")).status, 429);
    assert.equal(await example.throttle(shop, "8"), undefined);
  });

  await t.test("a semaphore shows its permits, and cannot fence", async () => {
    await example.runExport(shop, async () => {
      const other = await shop.lock("exports", { permits: 3 });
      const { holders, permits } = await shop.lockStatus("exports");
      assert.deepEqual([holders, permits], [2, 3]);
      await assert.rejects(other.fence(db.connection), /only an exclusive lock/);
      await assert.rejects(shop.lock("exports", { permits: 2 }), InvalidRequest);
      await other.release();
    });
  });

  await t.test("a multi-lock keeps each name as it is, in the order of its bytes, and fences them all", async () => {
    const names = ["__proto__", "paid_at", "\uff21", "😀"];
    await shop.withLock([...[...names].reverse(), "😀"], {}, async (lease) => {
      assert.deepEqual([...lease.tokens.keys()], names);
      assert.ok([...lease.tokens.values()].every(Number.isSafeInteger));
      assert.throws(() => lease.token, /a token for each name/);
      await assert.rejects(shop.lock("paid_at"), Busy);
    });
    await assert.rejects(shop.lock([]), TypeError);

    await db.rows("INSERT INTO orders (id, product_id) VALUES ('a', 1)");
    await example.merge(shop, db.connection, "1", "2");
    assert.deepEqual(await db.column("SELECT product_id FROM orders"), ["2"]);
    assert.deepEqual(await db.column("SELECT COUNT(*) FROM hotrow_fence"), ["2"]);
  });

  await t.test("a task is enqueued, read, counted and cancelled", async () => {
    const task = { id: 5, at: new Date(1_000_000), payload: { paid_at: "noon", order: ODD } };
    assert.equal((await remind.enqueue(task)).replayed, false);
    const { id, at, payload } = await remind.task(5);
    assert.deepEqual({ id, at, payload }, { ...task, id: "5" });
    const { tasks } = (await shop.jobs()).find(({ name }) => name === "remind");
    assert.deepEqual(tasks, { due: 1, running: 0, failed: 0, oldestDue: at });
    assert.equal((await remind.cancel(5)).state, "cancelled");
    await assert.rejects(remind.cancel(6), NotFound);
    await assert.rejects(remind.enqueue({ id: 6, at: new Date("soon") }), /invalid Date/);
  });

  await t.test("a worker handles ticks and tasks, and whatever its handler throws is a failure", async (t) => {
    const runs = [];
    const thrown = { long: new Error(`\0\ud800${"한".repeat(500_000)}`), bare: Object.create(null), empty: undefined };
    const stop = start(t, (signal) => {
      return remind.work({ concurrency: 4, signal }, (run) => {
        runs.push(run);
        if (Object.hasOwn(thrown, run.id)) throw thrown[run.id];
      });
    });
    await db.rows("BEGIN");
    await remind.enqueueIn(db.connection, { id: "a\\'?" });
    await db.rows("COMMIT");
    assert.equal((await ended(remind, "a\\'?")).state, "succeeded");
    assert.equal(runs[0].traceparent, TRACE);
    await assert.rejects(remind.cancel("a\\'?"), { name: "WrongState", state: "succeeded" });

    await Promise.all(Object.keys(thrown).map((id) => remind.enqueue({ id })));
    for (const id of Object.keys(thrown)) assert.equal((await ended(remind, id)).state, "failed");
    await remind.run();
    await eventually(() => runs.some(({ id }) => id === null));
    await stop();
    assert.equal((await remind.runs())[0].state, "succeeded");
    assert.equal(errors.splice(0).length, 3);
  });

  await t.test("a handler is told of its job's timeout, and a job that has no worker is refused", async (t) => {
    const slow = shop.job("slow");
    let reason;
    const stop = start(t, (signal) => {
      return slow.work({ signal }, (run) => once(run.signal, "abort").then(() => (reason = run.signal.reason)));
    });
    await slow.enqueue({ id: "a" });
    await eventually(() => reason);
    assert.equal(reason.name, "RunLost");
    await stop();
    await assert.rejects(shop.job("tidy").work({}, assert.fail), InvalidRequest);
  });
});

test("on MySQL, a reminder commits with its order, and is sent when it falls due", async (t) => {
  const { server, shop, db } = await openShop(t, "mysql", CONFIG);
  await example.saveWithReminder(shop, db.connection, "a", "kim@example.com");
  const { at } = await shop.job("remind").task("a");
  assert.ok(at - Date.now() > 25 * 60_000);

  const mails = [];
  const stop = start(t, (signal) => example.sendReminders(shop, (email) => mails.push(email), signal));
  await server.advance(30 * 60_000);
  assert.equal((await ended(shop.job("remind"), "a")).state, "succeeded");
  await stop();
  assert.deepEqual(mails, ["kim@example.com"]);
});

test("on SQLite, a task needs a transaction, and is validated before it is inserted", async (t) => {
  const { shop, db } = await openShop(t, "sqlite", CONFIG);
  const remind = shop.job("remind");
  const enqueue = (task) => remind.enqueueInSync(db.connection, task);
  const inTransaction = db.connection.transaction(enqueue).immediate;
  assert.throws(() => enqueue({ id: "a" }), /no open transaction/);
  await assert.rejects(remind.enqueueIn(db.connection, { id: "a" }), /no open transaction/);

  const bad = [
    [{}, /needs an id/],
    [{ id: "한".repeat(86) }, /255 bytes/],
    [{ id: "a", delay: 1 }, /no field delay/],
    [{ id: "a", delayMs: -1 }, /delayMs/],
    [{ id: "a", delayMs: 1, at: new Date() }, /not both/],
    [{ id: "a", at: new Date("soon") }, /valid time/],
    [{ id: "a", delayMs: 1e12 }, /ten years/],
    [{ id: "a", payload: "x".repeat(70_000) }, /65536 bytes/],
  ];
  for (const [task, message] of bad) assert.throws(() => inTransaction(task), message);

  const task = { id: "a", at: new Date(2_000_000), payload: [ODD] };
  inTransaction(task);
  assert.throws(() => inTransaction(task), /UNIQUE/);
  assert.equal((await remind.enqueue(task)).replayed, true);
});
