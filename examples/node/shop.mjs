// What a shop does on its own connection to the tables of ../shop/shop.sql.
/** @import { Hotrow } from "hotrow" */
/** @import { ClientBase } from "pg" */
/** @import { Connection as MysqlConnection } from "mysql2/promise" */
/** @import { Database } from "better-sqlite3" */

/**
 * @param {ClientBase | MysqlConnection} db
 * @param {() => Promise<unknown>} work
 */
export async function transaction(db, work) {
  const connection = /** @type {{ query(sql: string): Promise<unknown> }} */ (db);
  await connection.query("BEGIN");
  try {
    await work();
    await connection.query("COMMIT");
  } catch (error) {
    await connection.query("ROLLBACK");
    throw error;
  }
}

/**
 * Holds one unit, and then saves the order and confirms the hold in one commit.
 * @param {Hotrow} shop
 * @param {ClientBase} db
 * @param {string} id
 * @param {bigint} product
 */
export async function checkout(shop, db, id, product) {
  const products = shop.pool("products");
  await products.reserve({ id, items: [{ key: product }], holdMs: 60_000 });
  await transaction(db, async () => {
    await products.claim(db, id);
    await db.query("INSERT INTO orders (id, product_id, quantity) VALUES ($1, $2, 1)", [id, product]);
  });
}

/**
 * Saves the order of a hold on SQLite, where a transaction is a synchronous function.
 * @param {Hotrow} shop
 * @param {Database} db
 * @param {string} id
 * @param {bigint} product
 */
export async function saveOrderOnSqlite(shop, db, id, product) {
  await shop.connect();
  db.transaction(() => {
    shop.pool("products").claimSync(db, id);
    db.prepare("INSERT INTO orders (id, product_id, quantity) VALUES (?, ?, 1)").run(id, product);
  }).immediate();
}

/**
 * Renames a product on MySQL, under a lock with a fence.
 * @param {Hotrow} shop
 * @param {MysqlConnection} db
 * @param {string} product
 * @param {string} name
 */
export async function rename(shop, db, product, name) {
  await shop.withLock(`product:${product}`, { waitMs: 1000 }, (lease) =>
    transaction(db, async () => {
      await lease.fence(db);
      await db.execute("UPDATE product SET name = ? WHERE id = ?", [name, product]);
    }),
  );
}

/**
 * Marks each order whose units have come back, until the signal aborts.
 * @param {Hotrow} shop
 * @param {ClientBase} connection
 * @param {AbortSignal} signal
 */
export async function markRefunds(shop, connection, signal) {
  await shop.pool("products").events.consume({ consumer: "refunds", connection, signal }, async (event, db) => {
    if (event.type !== "reservation.released") return;
    await db.query("UPDATE orders SET status = 'refunded' WHERE id = $1", [event.data.id]);
  });
}
