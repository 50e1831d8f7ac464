import { setMaxListeners } from "node:events";
import { ClientClosed, HotrowError } from "../errors.js";
import { isObject } from "../json.js";
import { memoize } from "../memoize.js";
import type { Settings } from "../options.js";
import { isInOwnTransaction } from "../sql/own-transaction.js";
import { now, sleep } from "../time.js";
import { decode, encodeBody, encodeQuery } from "../wire.js";
import { Attempt } from "./attempt.js";
import type { Call, Outcome, Reply, Request } from "./call.js";
import { classify } from "./failure.js";
import type { Info } from "./info.js";
import { Instance } from "./instance.js";
import { Retries } from "./retries.js";
import { rank } from "./routing.js";

const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}[\w-]*$/;

/** Carries calls to the instances: it routes them, and retries them within their deadline. */
export class Transport {
  readonly instances: readonly Instance[];

  readonly #settings: Settings;
  readonly #ranking = memoize((route) => rank(this.instances, route));
  readonly #closing = new AbortController();
  #closed: Promise<void> | undefined;
  #running = 0;
  #onIdle: (() => void) | undefined;

  constructor(settings: Settings) {
    this.#settings = settings;
    this.instances = settings.urls.map((url) => new Instance(url, settings));
    setMaxListeners(0, this.closing);
  }

  /** Aborts when the client is closed. */
  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  /** Undefined until some instance has answered. */
  get info(): Info | undefined {
    return this.instances.find((instance) => instance.info)?.info;
  }

  async connect(): Promise<Info> {
    // Any call makes an instance verify itself first.
    if (!this.info) await this.call({ route: "stock", method: "GET", path: "/healthz", alone: true });
    return this.info as Info;
  }

  /** For code that cannot await. */
  tablePrefixNow(): string {
    if (this.info) return this.info.tablePrefix;
    throw new HotrowError("a synchronous call needs the server's table prefix: await the client's connect() first");
  }

  /** The caller's current trace. A malformed value is left out, since a fault in tracing must not fail an order. */
  traceparent(): string | undefined {
    const value = this.#settings.traceparent?.();
    return value && TRACEPARENT.test(value) ? value : undefined;
  }

  async call<T>(call: Call): Promise<Reply<T>> {
    this.closing.throwIfAborted();
    this.#running++;
    const ending = call.waitMs === undefined ? undefined : linkSignals(this.closing, call.signal);
    try {
      return (await this.#retry(call, ending?.signal)) as Reply<T>;
    } finally {
      ending?.unlink();
      if (--this.#running === 0) this.#onIdle?.();
    }
  }

  /** Tells the application of a failure that no call can throw. */
  report(message: string, cause?: unknown): void {
    this.#settings.onError(new HotrowError(message, cause === undefined ? {} : { cause }));
  }

  /** Ends the calls that wait, lets the other calls finish, and closes the connections. */
  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  async #close(): Promise<void> {
    this.#closing.abort(new ClientClosed("the client is closed"));
    if (this.#running > 0) await new Promise<void>((resolve) => (this.#onIdle = resolve));
    await Promise.all(this.instances.map((instance) => instance.http.close()));
  }

  async #retry(call: Call, signal: AbortSignal | undefined): Promise<Reply<unknown>> {
    const ranking = this.#ranking(call.route);
    const deadlineMs = Math.min(call.deadlineMs ?? Infinity, this.#settings.deadlineMs);
    const retries = new Retries(call, ranking, deadlineMs, now());
    const traceparent = this.traceparent();
    // The fields may contain the caller's own objects, which it is free to change once the call has begun.
    const fixed = call.waitMs === undefined ? toRequest(call, undefined, traceparent) : undefined;
    for (;;) {
      signal?.throwIfAborted();
      const sentAt = now();
      const instance = retries.nextInstance();
      const request = fixed ?? toRequest(call, retries.waitMs(sentAt), traceparent);
      const attempt = new Attempt(request, retries.timeoutMs(sentAt));
      instance.send(attempt, call.alone ?? call.waitMs !== undefined);
      const outcome = await (signal ? outcomeUnlessAborted(attempt, signal) : attempt.outcome);
      if (outcome.kind === "answered" && outcome.status === 200 && isObject(outcome.body)) {
        return { body: decode(outcome.body), sentAt, repeated: retries.inDoubt };
      }
      signal?.throwIfAborted();
      const failure = classify(instance.url, outcome, isInOwnTransaction());
      if (failure.retry === "next") instance.markFailed({ answered: outcome.kind === "answered" });
      const pauseMs = retries.afterFailure(instance, failure, sentAt, now());
      if (pauseMs > 0) await sleep(pauseMs, signal);
    }
  }
}

function toRequest({ method, path, fields }: Call, waitMs: number | undefined, traceparent?: string): Request {
  const sent = waitMs === undefined ? (fields ?? {}) : { ...fields, waitMs };
  if (method === "GET") return { method, path: path + encodeQuery(sent), traceparent };
  return { method, path, body: encodeBody(sent), traceparent };
}

async function outcomeUnlessAborted(attempt: Attempt, signal: AbortSignal): Promise<Outcome> {
  const abandon = () => attempt.abandon(new Error("the call was aborted"));
  signal.addEventListener("abort", abandon);
  const outcome = await attempt.outcome;
  signal.removeEventListener("abort", abandon);
  return outcome;
}

// Unlike AbortSignal.any in Node 20, this leaves nothing behind in a source that lives as long as the client.
function linkSignals(...sources: (AbortSignal | undefined)[]): { signal: AbortSignal; unlink(): void } {
  const linked = new AbortController();
  const abort = () => linked.abort(sources.find((source) => source?.aborted)?.reason);
  for (const source of sources) {
    if (source?.aborted) abort();
    source?.addEventListener("abort", abort);
  }
  const unlink = () => sources.forEach((source) => source?.removeEventListener("abort", abort));
  return { signal: linked.signal, unlink };
}
