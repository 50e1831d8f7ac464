// The work around a sale. It needs [rooms.concert], a pool "tickets" behind that room, [limits.checkout], and
// [jobs.remind] with `worker = true`.
/** @import { Hotrow } from "hotrow" */
/** @import { ClientBase } from "pg" */
/** @import { Connection as MysqlConnection } from "mysql2/promise" */
import { transaction } from "./shop.mjs";

/**
 * Answers one poll of a buyer's page, and holds a unit once the buyer has been admitted.
 * @param {Hotrow} shop
 * @param {string} id
 * @param {string} user
 */
export async function queueOrHold(shop, id, user) {
  const room = shop.room("concert");
  const place = await room.join(user);
  if (place.state === "waiting") return { position: place.position, askAgainInMs: place.pollMs };

  const order = { id, user, ticket: place.ticket, items: [{ key: 8 }], holdMs: 600_000 };
  const hold = await shop.pool("tickets").reserve(order);
  await room.leave(user);
  return { payBy: hold.expiresAt };
}

/**
 * Gives the response for a user who checks out too often, or else nothing.
 * @param {Hotrow} shop
 * @param {string} user
 */
export async function throttle(shop, user) {
  const { allowed, retryAfterMs } = await shop.limit("checkout").take(user);
  if (!allowed) return { status: 429, headers: { "Retry-After": Math.ceil(retryAfterMs / 1000) } };
}

/**
 * Lets at most three exports run at once, in all processes together.
 * @param {Hotrow} shop
 * @param {(signal: AbortSignal) => Promise<void>} exportOrders
 */
export async function runExport(shop, exportOrders) {
  await shop.withLock("exports", { permits: 3, waitMs: 60_000 }, (lease) => exportOrders(lease.signal));
}

/**
 * Moves the orders of one product to another on PostgreSQL, under the locks of both.
 * @param {Hotrow} shop
 * @param {ClientBase} db
 * @param {string} from
 * @param {string} to
 */
export async function merge(shop, db, from, to) {
  await shop.withLock([`product:${from}`, `product:${to}`], { waitMs: 1000 }, (lease) =>
    transaction(db, async () => {
      await lease.fence(db);
      await db.query("UPDATE orders SET product_id = $1 WHERE product_id = $2", [to, from]);
    }),
  );
}

/**
 * Saves an order on MySQL, and in the same commit a reminder for half an hour later.
 * @param {Hotrow} shop
 * @param {MysqlConnection} db
 * @param {string} id
 * @param {string} email
 */
export async function saveWithReminder(shop, db, id, email) {
  await transaction(db, async () => {
    await db.execute("INSERT INTO orders (id, product_id, quantity) VALUES (?, 8, 1)", [id]);
    await shop.job("remind").enqueueIn(db, { id, delayMs: 30 * 60_000, payload: { email } });
  });
}

/**
 * Sends each reminder that falls due, until the signal aborts.
 * @param {Hotrow} shop
 * @param {(email: string, text: string, signal: AbortSignal) => Promise<void>} sendMail
 * @param {AbortSignal} signal
 */
export async function sendReminders(shop, sendMail, signal) {
  /** @type {import("hotrow").Job<{ email: string }>} */
  const remind = shop.job("remind");
  await remind.work({ concurrency: 8, signal }, async (run) => {
    await sendMail(run.payload.email, `Order ${run.id} is waiting for your payment.`, run.signal);
  });
}
