import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { ExactNumber, parseJson, SoldOut, stringifyJson } from "../dist/index.js";
import { decode, encodeBody, encodeQuery } from "../dist/wire.js";

test("a number is parsed into the simplest type that keeps it exact", () => {
  const cases = [
    ["9007199254740991", 9007199254740991],
    ["9007199254740993", 9007199254740993n],
    ["-9223372036854775808", -9223372036854775808n],
    ["0.25", 0.25],
    ["1e3", 1000],
    ["0.1234567890123456789", new ExactNumber("0.1234567890123456789")],
    ["1e-400", new ExactNumber("1e-400")],
    ["1E+400", new ExactNumber("1E+400")],
  ];
  for (const [text, value] of cases) {
    assert.deepEqual(parseJson(text), value);
    assert.deepEqual(parseJson(`[0, ${text}]`), [0, value]);
    assert.deepEqual(parseJson(`{"a":\n${text}}`), { a: value });
    assert.deepEqual(parseJson(stringifyJson([value])), [value]);
  }
});

test("a member named __proto__ stays a member", () => {
  const text = '{"__proto__":{"admin":true},"id":9007199254740993}';
  assert.equal(parseJson(text).admin, undefined);
  assert.equal(stringifyJson(parseJson(text)), text);
});

test("ordinary values are written as JSON.stringify writes them", () => {
  const value = { 'a"\n': ["\ud800", null, undefined, true, -1.5, {}], skipped: undefined, at: new Date(0) };
  assert.equal(stringifyJson(value), JSON.stringify(value));
});

test("a number that may have been rounded is refused, wherever it is", () => {
  for (const number of [2 ** 53, -(2 ** 53), 1e21, NaN, Infinity]) {
    assert.throws(() => encodeBody({ items: [{ key: [1, number] }] }), RangeError);
    assert.throws(() => encodeQuery({ keys: [number] }), RangeError);
  }
  assert.throws(() => new ExactNumber('1,"admin":true'), SyntaxError);
});

test("hotrow's names are converted, and the user's are not", () => {
  assert.equal(encodeBody({ holdMs: 5, data: { myName: 1 } }), '{"hold_ms":5,"data":{"myName":1}}');
  assert.equal(encodeQuery({ keys: ["a&b", [7n, "c"]], cursor: null }), "?key=a%26b&key=%5B7%2C%22c%22%5D");
  const own = { paid_at: "soon" };
  assert.deepEqual(
    decode({ created_at: "1970-01-01T00:00:01.000Z", expires_at: null, data: own, items: [{ row: own, new_one: 1 }] }),
    { createdAt: new Date(1000), expiresAt: null, data: own, items: [{ row: own, newOne: 1 }] },
  );
});

test("import and require give the same classes", () => {
  assert.equal(createRequire(import.meta.url)("..").SoldOut, SoldOut);
});
