// The worker, against a server that answers as each test tells it to.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { fakeServer, problem } from "./fake-server.mjs";
import { eventually } from "./shop.mjs";

const offer = (id) => ({ handle: id, job: "j", id, tick: "2030-03-01T09:30:00.000Z", attempt: 1, token: 1 });
const claimed = (ids, leaseMs = 600_000) => ({ runs: [...ids].map(offer), lease_ms: leaseMs, waited_ms: 0 });

/** `runs` has each run that has begun, by its id, with `succeed()` and `fail(error)` to end its handler. */
async function fakeWorker(t, concurrency) {
  const server = await fakeServer(t);
  const controller = new AbortController();
  const runs = {};
  const working = server.shop.job("j").work({ concurrency, signal: controller.signal }, (run) => {
    return new Promise((succeed, fail) => (runs[run.id] = { ...run, succeed, fail }));
  });
  t.after(() => {
    for (const run of Object.values(runs)) run.succeed();
    void server.shop.close();
  });
  async function expect(action) {
    const request = await server.next();
    assert.equal(request.path, `/v1/jobs/j/${action}`);
    return request;
  }
  async function give(ids, leaseMs) {
    const claim = await expect("claim");
    claim.reply(claimed(ids, leaseMs));
    await eventually(() => runs[ids.at(-1)]);
    return claim.body;
  }
  return { ...server, runs, working, expect, give, stop: () => controller.abort() };
}

test("a worker claims only for its free slots, joins results, and finishes its runs before it stops", async (t) => {
  const { runs, working, expect, give, stop, errors } = await fakeWorker(t, 3);
  const first = await give("abc");
  runs.a.succeed();
  runs.b.fail(new Error("no mail"));
  const finish = await expect("finish");
  assert.deepEqual(finish.body.results, [{ handle: "a" }, { handle: "b", error: "Error: no mail" }]);
  finish.reply({ lost: ["a"] });

  const second = await expect("claim");
  assert.deepEqual([first.max, second.body.max, second.body.id === first.id], [3, 2, false]);
  stop();
  await once(second.response, "close");
  assert.deepEqual([await Promise.race([working, "working"]), runs.c.signal.aborted], ["working", false]);
  runs.c.succeed();
  (await expect("finish")).reply({ lost: [] });
  await working;
  assert.deepEqual(errors.map(({ cause }) => cause.name), ["Error", "RunLost"]);
});

test("a worker outlasts an outage with the same claim and result, but not a refusal", async (t) => {
  const { runs, working, expect, give } = await fakeWorker(t, 1);
  const goDown = ({ response }) => response.writeHead(502, { "retry-after": 600 }).end();
  const unanswered = await expect("claim");
  goDown(unanswered);
  assert.equal((await give("a")).id, unanswered.body.id);

  runs.a.succeed();
  goDown(await expect("finish"));
  (await expect("finish")).reply({ lost: [] });
  (await expect("claim")).reply(problem(404, "not_found"));
  await assert.rejects(working, { name: "NotFound" });
});

test("a lost run sends its success but not its failure, and a silent renewal loses no run", async (t) => {
  const { shop, runs, working, expect, give, next } = await fakeWorker(t, 3);
  await give("abc", 4000);
  await expect("renew");
  (await expect("renew")).reply({ lease_ms: 600_000, lost: ["a", "b"] });
  await once(runs.b.signal, "abort");
  assert.deepEqual([runs.a.signal.reason.name, runs.c.signal.aborted], ["RunLost", false]);

  runs.a.fail(runs.a.signal.reason);
  runs.b.succeed();
  const finish = [await next(), await next()].find(({ body }) => body.results);
  assert.deepEqual(finish.body.results, [{ handle: "b" }]);
  finish.reply({ lost: [] });

  await shop.close();
  assert.match(runs.c.signal.reason.message, /the client was closed/);
  runs.c.fail(runs.c.signal.reason);
  await working;
});

test("a run whose lease ended on its way here is not begun", async (t) => {
  const { runs, working, expect, stop, errors } = await fakeWorker(t, 1);
  (await expect("claim")).reply(claimed("a", 0.001));
  await expect("claim");
  stop();
  await working;
  assert.deepEqual([runs, errors[0].cause.name], [{}, "RunLost"]);
});

test("a worker's bad options are named", async (t) => {
  const job = (await fakeServer(t)).shop.job("j");
  await assert.rejects(job.work(assert.fail), /needs a handler/);
  await assert.rejects(job.work({ concurrency: 0 }, assert.fail), /concurrency/);
  await assert.rejects(job.work({ threads: 2 }, assert.fail), /no option threads/);
});
