// The transport, against a server that answers as each test tells it to.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { test } from "node:test";
import { inspect } from "node:util";
import { ClientClosed, Hotrow, InvalidRequest, LockLost, OutcomeUnknown, Unavailable } from "../dist/index.js";
import { Cursor } from "../dist/sql/cursor.js";
import { Attempt } from "../dist/transport/attempt.js";
import { Batcher } from "../dist/transport/batcher.js";
import { fakeServer, INFO, problem } from "./fake-server.mjs";
import { eventually } from "./shop.mjs";

const COUNTED = { counted: true };
const GRANT = { handle: "h", token: 1, expires_in_ms: 30_000, waited_ms: 0 };

const line = (index, body = COUNTED) => `${JSON.stringify({ index, status: body.status ?? 200, body })}\n`;

test("calls queue until the earlier batch's head arrives, and each ends with its own line", async (t) => {
  const { views, next, paths } = await fakeServer(t);
  const early = [views.add("é"), views.add(2)];
  const first = await next();

  const late = [views.add(3)];
  const unjoined = views.add("x".repeat(20_000));
  (await next()).reply(COUNTED);
  await unjoined;
  late.push(views.add(4));
  first.response.writeHead(200).flushHeaders();
  const second = await next();
  assert.deepEqual(second.body.calls.map((call) => call.body.key), [3, 4]);
  second.response.end(line(1) + line(0, { counted: false }));
  assert.deepEqual(await Promise.all(late), [false, true]);

  // The first piece ends inside a character.
  const lines = Buffer.from(line(1) + line(0, problem(400, "invalid_request", { detail: "é" })));
  const middle = lines.indexOf("é") + 1;
  first.response.write(lines.subarray(0, middle));
  assert.equal(await early[1], true);
  first.response.end(lines.subarray(middle));
  await assert.rejects(early[0], { name: "InvalidRequest", detail: "é" });
  assert.deepEqual(paths, ["/v1/info", "/v1/batch", "/v1/counters/views/add", "/v1/batch"]);
});

test("a batch stays within hotrow's limits", async (t) => {
  const { views, next } = await fakeServer(t);
  for (const [count, key] of [[2100, 1], [300, "한".repeat(15_000)]]) {
    const adds = Array.from({ length: count }, () => views.add(key));
    for (let left = count; left > 0; ) {
      const { body, response } = await next();
      assert.ok(body.calls.length <= 1000 && Buffer.byteLength(JSON.stringify(body)) <= 4 << 20);
      response.end(body.calls.map((_, index) => line(index)).join(""));
      left -= body.calls.length;
    }
    await Promise.all(adds);
  }
});

test("when a batch is refused whole, the call that spoilt it fails alone", async (t) => {
  const { views, next } = await fakeServer(t);
  const results = Promise.allSettled([views.add("good"), views.add("bad")]);
  (await next()).reply(problem(400, "invalid_request"));
  for (const { body, reply } of [await next(), await next()]) {
    reply(body.key === "good" ? COUNTED : problem(400, "invalid_request"));
  }
  const [good, bad] = await results;
  assert.ok(good.value === true && bad.reason instanceof InvalidRequest);
});

test("when a batch breaks, only the calls without a line are sent again, with their ids", async (t) => {
  const { views, next } = await fakeServer(t);
  const adds = [views.add(1), views.add(2, { user: "kim" })];
  const batch = await next();
  batch.response.write(line(0));
  await adds[0];
  batch.response.write("not json\n");
  const retry = await next();
  assert.deepEqual(retry.body, batch.body.calls[1].body);
  retry.reply({ counted: false });
  assert.equal(await adds[1], null);
});

test("a batch whose head does not come stops holding the queue back", async (t) => {
  const { views, next } = await fakeServer(t, { deadlineMs: 60_000 });
  const early = [views.add(1), views.add(2)];
  const silent = await next();
  const late = views.add(3);
  (await next()).response.end(line(0));
  await late;
  silent.response.end(line(0) + line(1));
  await Promise.all(early);
});

test("a call that ended in the queue or during the connect is never sent, and fails no other call", async () => {
  const exchanges = [];
  const batcher = new Batcher({
    exchange({ body }, batch) {
      exchanges.push({ batch, paths: JSON.parse(body).calls.map(({ path }) => path).join("") });
      return () => {};
    },
  });
  const attempts = [..."abcd"].map((path) => new Attempt({ method: "GET", path }, 60_000));
  for (const attempt of attempts) batcher.send(attempt);
  attempts[0].abandon(new Error("timed out"));
  await eventually(() => exchanges.length === 1);
  attempts[1].abandon(new Error("timed out"));
  assert.equal(exchanges[0].batch.onSend(), false);
  exchanges[0].batch.onError(new Error("aborted"));
  await eventually(() => exchanges.length === 2);
  assert.deepEqual(exchanges.map(({ paths }) => paths), ["bcd", "cd"]);
  exchanges[1].batch.onSend();
  exchanges[1].batch.onError(new Error("cut"));
  const outcomes = await Promise.all(attempts.map(({ outcome }) => outcome));
  assert.deepEqual(outcomes.map(({ kind }) => kind), ["unsent", "unsent", "lost", "lost"]);
});

test("a retry sends what the caller first gave, and only a refusal that lasts is then final", async (t) => {
  const { shop, views, next } = await fakeServer(t);
  const products = shop.pool("products");
  async function retried(call, answer) {
    const first = await next();
    first.response.destroy();
    const retry = await next();
    assert.deepEqual(retry.body, first.body);
    retry.reply(answer);
    return call.catch((error) => error);
  }

  const order = { id: "a", items: [{ key: 1 }] };
  const reserving = products.reserve(order);
  order.id = "b";
  order.items.length = 0;
  assert.equal((await retried(reserving, problem(409, "sold_out"))).id, "a");

  const released = problem(409, "wrong_state", { state: "released" });
  assert.equal((await retried(products.reserve(order), released)).name, "WrongState");
  assert.equal((await retried(products.confirm("a"), released)).name, "OutcomeUnknown");
  assert.equal((await retried(shop.lock("a"), problem(409, "busy"))).name, "OutcomeUnknown");
  for (const [state, name] of [["running", "OutcomeUnknown"], ["failed", "WrongState"]]) {
    assert.equal((await retried(shop.job("j").cancel("a"), problem(409, "wrong_state", { state }))).name, name);
  }
  assert.equal(await retried(views.add(1, { id: null, user: null }), { counted: false }), true);
});

test("a locked row is waited for again, but not inside a consumer's transaction", async (t) => {
  const { shop, next } = await fakeServer(t);
  const confirm = () => shop.pool("p").confirm("a");
  const locked = problem(503, "unavailable", { row_locked: true });
  const session = { begin() {}, run: () => 1, rollback() {} };
  const inside = new Cursor(session, "", { consumer: "c" }).advance(1, confirm);
  (await next()).reply(locked);
  await assert.rejects(inside, { rowLocked: true });

  const outside = confirm();
  (await next()).reply(locked);
  (await next()).reply({ state: "confirmed" });
  assert.equal((await outside).state, "confirmed");
});

test("an address that never completes a connection is reported as a wrong URL", async (t) => {
  const server = createServer((socket) => t.after(() => socket.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const shop = new Hotrow({ urls: `https://127.0.0.1:${server.address().port}`, deadlineMs: 200 });
  await assert.rejects(shop.connect(), /check the URL/);
});

test("an acquire is never joined, a lease outlives a silent renewal, and a failed release is reported", async (t) => {
  const { shop, views, next, errors } = await fakeServer(t);
  const [leasing, add] = [shop.lock("a", { leaseMs: 3000 }), views.add(1)];
  for (const { path, reply } of [await next(), await next()]) {
    assert.notEqual(path, "/v1/batch");
    reply({ ...GRANT, ...COUNTED, expires_in_ms: 3000 });
  }
  const [lease] = await Promise.all([leasing, add]);
  assert.deepEqual([(await next()).path, (await next()).path], ["/v1/locks/renew", "/v1/locks/renew"]);

  const released = lease.release();
  (await next()).reply(problem(403, "forbidden"));
  await released;
  assert.deepEqual(errors.map(({ cause }) => cause.name), ["Forbidden"]);
});

test("silence is an unknown outcome for a write, and unavailable for a read", async (t) => {
  const { views, next } = await fakeServer(t, { deadlineMs: 1000, batching: false, apiKey: "the-secret" });
  const results = Promise.allSettled([views.add(1), views.values([1])]);
  const sent = [await next(), await next()].find(({ body }) => body);
  const [write, read] = await results;
  assert.ok(write.reason instanceof OutcomeUnknown && read.reason instanceof Unavailable);
  assert.equal(write.reason.id, sent.body.id);
  assert.doesNotMatch(inspect([views, write, read], { depth: null, showHidden: true }), /the-secret/);
});

test("a retry asks only for the rest of its wait, and a signal ends the wait", async (t) => {
  const { shop, next } = await fakeServer(t);
  const stop = new AbortController();
  const waiting = shop.lock("a", { waitMs: 60_000, signal: stop.signal });
  const first = await next();
  first.response.destroy();
  const second = await next();
  assert.ok(second.body.wait_ms < first.body.wait_ms && second.body.id === first.body.id);
  const disconnected = once(second.response, "close");
  stop.abort(new Error("enough"));
  await assert.rejects(waiting, /enough/);
  await disconnected;
});

test("a lease is lost when the event loop was blocked, or when hotrow no longer has it", async (t) => {
  const { shop, next } = await fakeServer(t);
  const blocked = shop.withLock("a", { leaseMs: 1000 }, (lease) => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
    assert.equal(lease.held, false);
  });
  (await next()).reply({ ...GRANT, expires_in_ms: 1000 });
  (await next()).reply({});
  await assert.rejects(blocked, LockLost);

  const wiped = shop.withLock("a", { leaseMs: 3000 }, (lease) => once(lease.signal, "abort"));
  (await next()).reply({ ...GRANT, expires_in_ms: 3000 });
  for (const action of ["renew", "release"]) {
    const { path, reply } = await next();
    assert.equal(path, `/v1/locks/${action}`);
    reply(problem(409, "not_held"));
  }
  await assert.rejects(wiped, /no longer had its lease/);
});

test("a follower outlasts an outage, and reports it", async (t) => {
  const { shop, next } = await fakeServer(t, { deadlineMs: 5000 });
  const outages = [];
  const first = shop.pool("p").events.follow({ after: 4, onOutage: (error) => outages.push(error.code) }).next();
  (await next()).response.writeHead(503, { "retry-after": 60 }).end(JSON.stringify(problem(503, "unavailable")));
  const { path, reply } = await next();
  assert.match(path, /\?after=4&/);
  reply({ events: [{ id: "5", type: "added.later", data: {} }] });
  assert.deepEqual([(await first).value.id, outages], [5, ["unavailable"]]);
});

test("close ends waits and leases, and lets a write finish", async (t) => {
  const { shop, views, next } = await fakeServer(t);
  const leasing = shop.lock("a");
  (await next()).reply(GRANT);
  const lease = await leasing;
  const following = shop.pool("p").events.follow().next();
  await next();
  const add = views.add(1);
  const write = await next();

  const closed = shop.close();
  assert.equal((await following).done, true);
  assert.ok(lease.signal.reason instanceof LockLost);
  await assert.rejects(views.add(2), ClientClosed);
  write.reply(COUNTED);
  assert.equal(await add, true);
  await closed;
});

test("a URL may have a path, and a table prefix must be a plain name", async (t) => {
  const { url, paths } = await fakeServer(t, {}, { ...INFO, table_prefix: "x; --" });
  await assert.rejects(new Hotrow({ urls: `${url}/behind/proxy/` }).connect(), { name: "WrongUrl" });
  assert.deepEqual(paths, ["/behind/proxy/v1/info"]);
});

test("bad options and arguments are named, and nothing is sent", async (t) => {
  const { url, shop, views, paths } = await fakeServer(t);
  const cases = [
    [{}, /urls\[0\] must be a URL/],
    [{ urls: [] }, /urls is empty/],
    [{ urls: [url, "localhost:7411"] }, /urls\[1\] must be a URL/],
    [{ urls: url.replace("//", "//kim:the-secret@") }, /no user/],
    [{ urls: url, apiKey: "the-secret\n" }, /line break/],
    [{ urls: url, api_key: "the-secret" }, /no option api_key/],
    [{ urls: url, deadlineMs: 600_000 }, /deadlineMs/],
  ];
  for (const [options, message] of cases) {
    assert.throws(() => new Hotrow(options), (error) => message.test(error) && !/the-secret/.test(inspect(error)));
  }
  assert.throws(() => shop.pool(".."), TypeError);
  await assert.rejects(views.add(2 ** 53), /unsafe number/);
  await assert.rejects(views.add(1, 5), /\{ by \}/);
  await assert.rejects(shop.pool("p").refund("a", {}), /needs items/);
  await assert.rejects(shop.lock("a", { waitMs: Infinity }), /waitMs/);
  assert.deepEqual(paths, []);
});
