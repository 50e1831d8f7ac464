// A shop for the tests that use the real program, on each of the three SQL drivers.
import { randomUUID } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Sqlite from "better-sqlite3";
import mysql from "mysql2/promise";
import pg from "pg";
import { TestServer } from "../dist/testing.js";

export const ODD = 2n ** 53n + 1n;

const TABLES = [
  "CREATE TABLE product (id BIGINT PRIMARY KEY, name VARCHAR(20), stock INT, view_count BIGINT)",
  "CREATE TABLE seat (hall INT, seat_no VARCHAR(9), remaining INT, PRIMARY KEY (hall, seat_no))",
  "CREATE TABLE orders (id VARCHAR(64) PRIMARY KEY, product_id BIGINT, quantity INT, status VARCHAR(20))",
  "CREATE TABLE ticket (id BIGINT PRIMARY KEY, stock INT)",
  "CREATE TABLE handled (event_id BIGINT)",
  `INSERT INTO product VALUES (1, 'mug', 1000, 0), (2, 'cup', 10, 0), (${ODD}, 'odd', 10, ${ODD})`,
  "INSERT INTO ticket VALUES (8, 100)",
  "INSERT INTO seat VALUES (1, 'a&b', 5)",
];

const CONFIG = `
database.url = "\${DATABASE_URL}"
redis.url = "embedded"
stock.products = { table = "product", key = "id", remaining = "stock" }
stock.seats = { table = "seat", key = ["hall", "seat_no"], remaining = "remaining" }
counters.views = { table = "product", key = "id", column = "view_count", once_per = "1h" }
jobs.tidy = { every = "1000h", sql = "DELETE FROM handled" }

[workflows.orders]
table = "orders"
key = "id"
column = "status"
actions.pay = { from = ["unpaid"], to = "paid" }
`;

/** Each driver opens a `connection`, and wraps it with `rows(sql)` and `close()`. */
const DRIVERS = {
  sqlite(url) {
    const connection = new Sqlite(url.slice("sqlite:".length));
    const rows = async (sql) => (sql.startsWith("SELECT") ? connection.prepare(sql).all() : connection.exec(sql));
    return { connection, rows, close: () => connection.close() };
  },
  async mysql(url) {
    const connection = await mysql.createConnection(url);
    return { connection, rows: async (sql) => (await connection.query(sql))[0], close: () => connection.end() };
  },
  async postgres(url) {
    const connection = new pg.Client(url);
    await connection.connect();
    return { connection, rows: async (sql) => (await connection.query(sql)).rows, close: () => connection.end() };
  },
};

async function createDatabase(kind, folder) {
  if (kind === "sqlite") return `sqlite:${join(folder, "shop.db")}`;
  const shared = process.env[`HOTROW_TEST_${kind.toUpperCase()}`];
  if (!shared) throw new Error("run the tests under scripts/with-servers");
  const name = `node_${randomUUID().slice(0, 8)}`;
  const admin = await DRIVERS[kind](shared);
  await admin.rows(`CREATE DATABASE ${name}`);
  await admin.close();
  return Object.assign(new URL(shared), { pathname: name }).href;
}

/** Starts hotrow on a new database, with any further `settings`. Everything is closed when the test `t` ends. */
export async function openShop(t, kind, settings = "") {
  const folder = await mkdtemp(join(tmpdir(), "hotrow-node-"));
  const cleanups = [() => rm(folder, { recursive: true })];
  t.after(async () => {
    for (const cleanup of cleanups.reverse()) await cleanup();
  });

  const url = await createDatabase(kind, folder);
  async function connect() {
    const db = await DRIVERS[kind](url);
    cleanups.push(db.close);
    return { ...db, column: async (sql) => (await db.rows(sql)).map((row) => String(Object.values(row)[0])) };
  }
  const db = await connect();
  for (const statement of TABLES) await db.rows(statement);

  const config = join(folder, "hotrow.toml");
  await writeFile(config, settings + CONFIG);
  const server = await TestServer.start({ config, env: { DATABASE_URL: url } });
  cleanups.push(() => server.stop());
  return { server, shop: server.client, db, connect };
}

export async function eventually(condition) {
  const giveUp = performance.now() + 20_000;
  while (!(await condition())) {
    if (performance.now() > giveUp) throw new Error(`it never became true that ${condition}`);
    await sleep(10);
  }
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}
