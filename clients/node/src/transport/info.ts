import { ServerTooOld, WrongUrl } from "../errors.js";
import { isObject } from "../json.js";
import { problemIn, refusalOf } from "../problem.js";
import { decode } from "../wire.js";
import type { Answer } from "./call.js";

const MIN_API = 2;

export interface Info {
  readonly name: "hotrow";
  readonly version: string;
  readonly api: number;
  /** Whether the instance was started with --testing. */
  readonly testing: boolean;
  readonly tablePrefix: string;
  /** What the client's API key may do. */
  readonly role: "read" | "write" | "admin";
}

/** Reads the answer to GET /v1/info. It throws a HotrowError if retrying cannot help, and a plain Error if it may. */
export function readInfo(url: string, { status, body }: Answer): Info {
  const tooOld = () => new ServerTooOld(`the hotrow at ${url} is too old for this client, which needs API ${MIN_API}`);
  if (status === 200 && isObject(body) && body.name === "hotrow" && typeof body.api === "number") {
    if (body.api < MIN_API) throw tooOld();
    // The prefix becomes part of SQL statements.
    if (typeof body.table_prefix === "string" && /^\w*$/.test(body.table_prefix)) return decode(body) as Info;
  }
  if (status === 401) {
    throw refusalOf({ code: "unauthorized", status, detail: `the API key for ${url} is missing or wrong` });
  }
  const problem = problemIn(body);
  if (problem?.code === "not_found") throw tooOld();
  if (problem?.code === "forbidden") throw refusalOf({ ...problem, detail: `${url}: ${problem.detail}` });
  if (status >= 500 || status === 408 || status === 429) throw new Error(`GET /v1/info gave status ${status}`);
  throw new WrongUrl(`${url} is not the URL of a hotrow: GET /v1/info gave status ${status}, without hotrow's answer`);
}
