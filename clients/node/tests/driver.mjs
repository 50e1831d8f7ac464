// The Node client's driver for the shared scenarios. tests/system/clients/driver.py defines its protocol.
import { EventEmitter, on, once } from "node:events";
import { createInterface } from "node:readline";
import { inspect } from "node:util";
import { Fenced, Hotrow, NotClaimed, parseJson, stringifyJson } from "../dist/index.js";

let hotrow;
/** For each lock's name: its `lease`, a function to `leave` its block, and the promise of the `block`. */
const locks = new Map();
/** For each task's id: the `signal` of its latest run, and the functions that make that run `succeed` or `fail`. */
const runs = new Map();
const worker = new EventEmitter();
const startedRuns = on(worker, "run");

const toKey = (text) => (/^\d+$/.test(text) ? BigInt(text) : text);
const toText = (json) => (json === null ? null : stringifyJson(json));
const withTextKey = (line) => ({ ...line, key: String(line.key) });

function describeReservation({ id, state, replayed, items, data }) {
  const lines = items.map(({ key, quantity }) => withTextKey({ key, quantity }));
  return { id, state, replayed, items: lines, data: toText(data) };
}

function describeError(error) {
  const { name, items, keys, state, id } = error;
  const fields = { items: items?.map(withTextKey), keys: keys?.map(String), state, id };
  return { error: name.replace(/Error$/, ""), message: inspect(error), ...fields };
}

async function connect({ kind, name, ...login }) {
  const options = { ...login, database: name };
  if (kind === "mysql") return (await import("mysql2/promise")).createConnection(options);
  const client = new (await import("pg")).Client(options);
  await client.connect();
  return client;
}

/** Commits `sql`, unless `guard` throws a `Refused`. */
async function guardedWrite({ database, sql }, Refused, guard) {
  const connection = await connect(database);
  try {
    await connection.query("BEGIN");
    await guard(connection);
    await connection.query(sql);
    await connection.query("COMMIT");
    return true;
  } catch (error) {
    await connection.query("ROLLBACK");
    if (error instanceof Refused) return false;
    throw error;
  } finally {
    await connection.end();
  }
}

/** Enters the lock's block, and gives its lease. The block ends at `unlock`. */
function enter(name, { wait_ms, lease_ms, permits }) {
  return new Promise((entered, failed) => {
    const lock = {};
    lock.block = hotrow.withLock(name, { waitMs: wait_ms, leaseMs: lease_ms, permits }, (lease) => {
      locks.set([name].flat()[0], Object.assign(lock, { lease }));
      entered(lease);
      return new Promise((leave) => (lock.leave = leave));
    });
    lock.block.catch(failed);
  });
}

async function aborted({ signal }) {
  if (!signal.aborted) await once(signal, "abort");
}

function handleRun({ id, attempt, payload, signal }) {
  return new Promise((succeed, fail) => {
    runs.set(id, { signal, succeed, fail });
    worker.emit("run", { id, attempt, payload: toText(payload) });
  });
}

const operations = {
  open({ urls, api_key, deadline_ms, batching, traceparent }) {
    hotrow = new Hotrow({ urls, apiKey: api_key, deadlineMs: deadline_ms, batching, traceparent: () => traceparent });
  },

  async reserve({ pool, id, items, user, hold_ms, data }) {
    const lines = items.map((line) => ({ ...line, key: toKey(line.key) }));
    const order = { id, items: lines, user, holdMs: hold_ms, data: data && parseJson(data) };
    return describeReservation(await (pool ? hotrow.pool(pool) : hotrow.stock).reserve(order));
  },

  confirm: ({ pool, id }) => hotrow.pool(pool).confirm(id).then(describeReservation),
  cancel: ({ pool, id }) => hotrow.pool(pool).cancel(id).then(describeReservation),
  refund: ({ pool, id }) => hotrow.pool(pool).refund(id).then(describeReservation),

  async reservations({ pool, user, page_size }) {
    const ids = [];
    for await (const { id } of hotrow.pool(pool).reservations({ user, pageSize: page_size })) ids.push(id);
    return ids;
  },

  available: async ({ pool, key }) => (await hotrow.pool(pool).levels([toKey(key)])).get(toKey(key)),
  add: ({ counter, key }) => hotrow.counter(counter).add(toKey(key)),
  apply: async ({ workflow, key, action }) => (await hotrow.workflow(workflow).apply(toKey(key), action)).to,

  async events({ pool, after, count }) {
    const events = [];
    for await (const { id, type, subject, data } of hotrow.pool(pool).events.follow({ after: Number(after) })) {
      events.push({ id: String(id), type, subject, keys: data.items.map(({ key }) => String(key)) });
      if (events.length === count) return events;
    }
  },

  lock: async (request) => String((await enter(request.name, request)).token),
  lost: ({ name }) => aborted(locks.get(name).lease),

  async lock_all(request) {
    const { tokens } = await enter(request.names, request);
    return Object.fromEntries(Array.from(tokens, ([name, token]) => [name, String(token)]));
  },

  unlock({ name }) {
    locks.get(name).leave();
    return locks.get(name).block;
  },

  claim: (request) => guardedWrite(request, NotClaimed, (db) => hotrow.pool(request.pool).claim(db, request.id)),
  fence: (request) => guardedWrite(request, Fenced, (db) => locks.get(request.name).lease.fence(db)),

  async consume({ database, pool, consumer }) {
    const record = (event, db) => db.query(`INSERT INTO handled (event_id) VALUES (${event.id})`);
    await hotrow.pool(pool).events.consume({ consumer, connection: await connect(database) }, record);
  },

  async take({ limit, key, count }) {
    const { allowed, remaining, retryAfterMs } = await hotrow.limit(limit).take(toKey(key), count);
    return { allowed, remaining, retry_after_ms: retryAfterMs };
  },

  async enqueue({ job, id, payload, delay_ms }) {
    const task = await hotrow.job(job).enqueue({ id, payload: payload && parseJson(payload), delayMs: delay_ms });
    return { id: task.id, state: task.state, replayed: task.replayed };
  },

  async enqueue_in({ database, job, id, payload, commit }) {
    const connection = await connect(database);
    try {
      await connection.query("BEGIN");
      await hotrow.job(job).enqueueIn(connection, { id, payload: payload && parseJson(payload) });
      await connection.query(commit ? "COMMIT" : "ROLLBACK");
    } finally {
      await connection.end();
    }
  },

  work: ({ job, concurrency }) => void hotrow.job(job).work({ concurrency }, handleRun),
  next_run: async () => (await startedRuns.next()).value[0],
  run_lost: ({ id }) => aborted(runs.get(id)),
  end_run: ({ id, error }) => (error === undefined ? runs.get(id).succeed() : runs.get(id).fail(new Error(error))),
};

async function answer({ n, op, ...request }) {
  try {
    console.log(stringifyJson({ n, ok: (await operations[op](request)) ?? null }));
  } catch (error) {
    console.log(stringifyJson({ n, ...describeError(error) }));
  }
}

createInterface(process.stdin).on("line", (line) => answer(JSON.parse(line))).on("close", () => process.exit());
