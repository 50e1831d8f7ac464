// Run it with `node --test`. DATABASE_URL names a database for tests, which has the tables of ../shop/shop.sql.
import assert from "node:assert/strict";
import { after, beforeEach, test } from "node:test";
import { WrongState } from "hotrow";
import { TestServer } from "hotrow/testing";

const server = await TestServer.start({
  config: new URL("../shop/hotrow.toml", import.meta.url),
  env: { HOTROW_API_KEY: "a-key-for-tests", REDIS_URL: "embedded" },
  apiKey: "a-key-for-tests",
});
beforeEach(() => server.reset());
after(() => server.stop());

test("a hold that is not paid in ten minutes expires", async () => {
  const hold = await server.client.pool("products").reserve({ id: "a", items: [{ key: 7 }], holdMs: 600_000 });
  await server.advance(600_001);
  await assert.rejects(hold.confirm(), WrongState);
});
