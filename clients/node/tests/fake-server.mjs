// A server that answers as each test tells it to.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Hotrow } from "../dist/index.js";
import { eventually } from "./shop.mjs";

export const INFO = { name: "hotrow", version: "9", api: 2, testing: false, table_prefix: "hotrow_" };

export const problem = (status, code, more) => ({ status, code, detail: code, ...more });

/** `next()` gives each request other than /v1/info, with `reply(body)` to answer it. `errors` is for onError. */
export async function fakeServer(t, options, info = INFO) {
  const requests = [];
  const paths = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const reply = (json) => response.writeHead(json.status ?? 200, { "retry-after": 0 }).end(JSON.stringify(json));
    paths.push(request.url);
    if (request.url.endsWith("/v1/info")) reply(info);
    else requests.push({ path: request.url, body: body && JSON.parse(body), response, reply });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  const url = `http://127.0.0.1:${server.address().port}`;
  const errors = [];
  const shop = new Hotrow({ urls: url, onError: (error) => errors.push(error), ...options });
  const next = () => eventually(() => requests.length > 0).then(() => requests.shift());
  return { url, shop, views: shop.counter("views"), next, paths, errors };
}
