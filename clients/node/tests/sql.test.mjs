// The claim, the fence and the cursor, on each driver.
import assert from "node:assert/strict";
import { test } from "node:test";
import mysql from "mysql2/promise";
import pg from "pg";
import { saveOrderOnSqlite } from "../../../examples/node/shop.mjs";
import { Fenced, Gone, Hotrow, NotClaimed } from "../dist/index.js";
import { Cursor } from "../dist/sql/cursor.js";
import { sessionOf } from "../dist/sql/connection.js";
import { eventually, openShop } from "./shop.mjs";

const NO_TRANSACTION = { name: "TypeError", message: /no open transaction/ };

const order = (id, more) => ({ id, items: [{ key: 1 }], ...more });

for (const kind of ["sqlite", "mysql", "postgres"]) {
  test(kind, async (t) => {
    const { server, shop, db, connect } = await openShop(t, kind);
    const products = shop.pool("products");
    const handled = () => db.column("SELECT event_id FROM handled ORDER BY event_id");
    t.beforeEach(() => Promise.all([server.reset(), db.rows("DELETE FROM handled")]));

    await t.test("a claim belongs to the caller's transaction", async () => {
      for (const id of ["a\\'?한", 81, 2n ** 63n]) {
        await products.reserve(order(id, { holdMs: 60_000 }));
        await db.rows("BEGIN");
        await products.claim(db.connection, id);
        await db.rows("ROLLBACK");
        await assert.rejects(products.claim(db.connection, id), NO_TRANSACTION);
        await db.rows("BEGIN");
        await products.claim(db.connection, id);
        await assert.rejects(products.claim(db.connection, id), NotClaimed);
        await db.rows("COMMIT");
        assert.equal((await products.reservation(id)).state, "confirmed");
      }
    });

    await t.test("a fence refuses an overtaken token, and a released or shared lease", async () => {
      const lease = await shop.lock("a");
      await assert.rejects(lease.fence(db.connection), NO_TRANSACTION);
      await db.rows("BEGIN");
      await lease.fence(db.connection);
      await lease.fence(db.connection);
      assert.deepEqual(await db.column("SELECT token FROM hotrow_fence"), [String(lease.token)]);
      await db.rows("UPDATE hotrow_fence SET token = token + 1");
      await assert.rejects(lease.fence(db.connection), { name: "Fenced", message: /later holder/ });
      await db.rows("ROLLBACK");
      await lease.release();
      await assert.rejects(lease.fence(db.connection), Fenced);
      const shared = shop.withLock("a", { mode: "shared" }, (reader) => reader.fence(db.connection));
      await assert.rejects(shared, /only an exclusive lock/);
    });

    await t.test("of two cursors at the same place, only one moves", async () => {
      const key = { consumer: "c", source: "stock/products" };
      const [winner, loser] = [1, 2].map(() => new Cursor(sessionOf(db.connection), "hotrow_", key));
      for (const id of [1, 2]) {
        assert.equal(await winner.advance(id, () => {}), true);
        assert.equal(await loser.advance(id, assert.fail), false);
        assert.deepEqual([await loser.refresh(), loser.position], [true, id]);
      }
    });

    await t.test("a consumer that throws resumes at the same event", async () => {
      const own = await connect();
      const stop = new AbortController();
      const options = { consumer: "c", connection: own.connection, signal: stop.signal };
      const record = (event) => own.rows(`INSERT INTO handled VALUES (${event.id})`);
      for (const id of ["a", "b"]) await products.reserve(order(id));

      const failing = products.events.consume(options, async (event) => {
        await record(event);
        if (event.id === 2) throw new Error("no mail today");
      });
      await assert.rejects(failing, /no mail today/);
      assert.deepEqual(await handled(), ["1"]);

      const consuming = products.events.consume(options, record);
      await products.reserve(order("c"));
      await eventually(async () => (await handled()).length >= 3);
      stop.abort();
      await consuming;
      assert.deepEqual(await handled(), ["1", "2", "3"]);

      await db.rows("UPDATE hotrow_cursor SET last_id = 99");
      await assert.rejects(products.events.consume({ ...options, signal: undefined }, record), Gone);
      await assert.rejects(products.events.consume({ ...options, consumer: "한".repeat(86) }, record), RangeError);
    });

    await t.test("a consumer must own its transaction from start to end", async () => {
      const consume = (handle) => products.events.consume({ consumer: "c", connection: db.connection }, handle);
      await products.reserve(order("a"));
      await db.rows("BEGIN");
      await assert.rejects(consume(assert.fail), /runs its own transactions/);
      await db.rows("ROLLBACK");
      await assert.rejects(consume(() => db.rows("ROLLBACK")), /ended inside its handler/);
    });

    if (kind === "postgres") {
      await t.test("a handler that hides a failed statement does not pass for a success", async () => {
        await products.reserve(order("a"));
        const hide = (_, connection) => connection.query("SELECT 1 / 0").catch(() => {});
        const consuming = products.events.consume({ consumer: "c", connection: db.connection }, hide);
        await assert.rejects(consuming, /transaction is aborted/);
      });
    }

    if (kind === "sqlite") {
      await t.test("the synchronous calls work inside a transaction function", async () => {
        await products.reserve(order("a", { holdMs: 60_000 }));
        const fresh = new Hotrow({ urls: server.url });
        assert.throws(() => fresh.pool("products").claimSync(db.connection, "a"), /connect\(\)/);
        await saveOrderOnSqlite(fresh, db.connection, "a", 1n);
        assert.throws(() => products.claimSync(db.connection, "a"), NO_TRANSACTION);
        await assert.rejects(saveOrderOnSqlite(fresh, db.connection, "a", 1n), NotClaimed);
        assert.deepEqual(await db.column("SELECT id FROM orders"), ["a"]);

        await shop.withLock("a", {}, async (lease) => {
          const fence = db.connection.transaction(() => lease.fenceSync(db.connection));
          assert.throws(() => lease.fenceSync(db.connection), NO_TRANSACTION);
          fence();
          await db.rows("UPDATE hotrow_fence SET token = token + 1");
          assert.throws(fence, Fenced);
        });
      });
    }
  });
}

test("a connection pool is refused", async () => {
  const pools = [new pg.Pool(), mysql.createPool({})];
  for (const pool of pools) {
    assert.throws(() => sessionOf(pool), /A pool would run the statement outside/);
    await pool.end();
  }
});
