// The rules of retrying, with no server and no clock.
import assert from "node:assert/strict";
import { test } from "node:test";
import { classify } from "../dist/transport/failure.js";
import { Retries } from "../dist/transport/retries.js";

const DEADLINE_MS = 30_000;
const WRITE = { method: "POST", fields: { id: 81n } };

const answered = (status, body) => ({ kind: "answered", status, body });
const refused = (status, code, more) => answered(status, { status, code, detail: "", ...more });
const lost = { kind: "lost", cause: new Error("cut") };
const unsent = { kind: "unsent", cause: new Error("refused") };
const instance = (url, more) => ({ url, info: {}, hasFailedRecently: false, ...more });

/** Gives the call these outcomes, each after `stepMs`. Returns the instances that it tried, and its error's name. */
function play(call, outcomes, { ranking = [instance("a")], stepMs = 1 } = {}) {
  const retries = new Retries(call, ranking, DEADLINE_MS, 0);
  let tried = "";
  let now = 0;
  try {
    for (const outcome of outcomes) {
      const next = retries.nextInstance();
      tried += next.url;
      now += stepMs + retries.afterFailure(next, classify(next.url, outcome), now, now + stepMs);
    }
  } catch (error) {
    return [tried, error.name];
  }
  return [tried, "still retrying"];
}

test("a write ends in a refusal only if no attempt can have written", () => {
  const soldOut = refused(409, "sold_out");
  const cases = [
    [[unsent, refused(503, "unavailable"), answered(429, ""), answered(408, ""), soldOut], "SoldOut"],
    [[lost, soldOut], "OutcomeUnknown"],
    [[answered(503, "a proxy's page"), soldOut], "OutcomeUnknown"],
    [[answered(200, "half an answ"), soldOut], "OutcomeUnknown"],
    [[refused(500, "added_later"), soldOut], "OutcomeUnknown"],
    [[lost, refused(401, "unauthorized")], "OutcomeUnknown"],
    [[lost, refused(422, "id_reused")], "IdReused"],
    [[answered(413, "")], "TooLarge"],
    [[answered(307, "")], "WrongUrl"],
    [Array(100).fill(unsent), "Unavailable"],
    [[lost, ...Array(100).fill(unsent)], "OutcomeUnknown"],
  ];
  assert.deepEqual(cases.map(([outcomes]) => play(WRITE, outcomes)[1]), cases.map(([, name]) => name));
  assert.equal(play({ method: "GET" }, Array(100).fill(lost))[1], "Unavailable");
  assert.deepEqual(play({ ...WRITE, atMostOnce: true }, [unsent, lost, lost]), ["aa", "OutcomeUnknown"]);
});

test("a failure moves the call on, but overload does not", () => {
  const ranking = [instance("a", { hasFailedRecently: true }), instance("b"), instance("c")];
  assert.equal(play(WRITE, [refused(503, "overloaded"), lost, unsent, unsent, unsent], { ranking })[0], "bbcab");
});

test("a locked row is waited for again only if the deadline leaves time for the answer", () => {
  const locked = Array(3).fill(refused(503, "unavailable", { row_locked: true }));
  const ranking = [instance("a"), instance("b")];
  assert.deepEqual(play(WRITE, locked, { ranking, stepMs: 10_000 }), ["aa", "Unavailable"]);
});

test("instances that have never answered are tried once each", () => {
  const strangers = [instance("a", { info: undefined }), instance("b", { info: undefined })];
  assert.deepEqual(play(WRITE, Array(3).fill(unsent), { ranking: strangers }), ["ab", "Unavailable"]);
  const ranking = [...strangers, instance("c")];
  assert.deepEqual(play(WRITE, Array(4).fill(unsent), { ranking }), ["abca", "still retrying"]);
});
