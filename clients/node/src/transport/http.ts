import { StringDecoder } from "node:string_decoder";
import { Pool, util } from "undici";
import { parseJson } from "../json.js";
import type { Settings } from "../options.js";
import type { Attempt } from "./attempt.js";
import type { Answer, Request } from "./call.js";

/** Follows one exchange, which ends with either `onEnd` or `onError`. */
export interface Receiver {
  /** The first byte is about to be written. Returning false cancels the request. */
  onSend(): boolean;
  /** To read the body as it arrives, return a function that takes each piece. */
  onHead?(status: number): ((text: string) => void) | undefined;
  onEnd(answer: Answer): void;
  onError(error: Error): void;
}

/** The connections to one instance. A redirect is an answer like any other, and is not followed. */
export class Http {
  readonly #pool: Pool;
  readonly #basePath: string;
  readonly #headers: Record<string, string>;

  constructor(url: string, { apiKey, tls }: Settings) {
    const { origin, pathname } = new URL(url);
    const connect = { ...tls } as Pool.Options["connect"];
    // Each attempt has its own timeout.
    this.#pool = new Pool(origin, { connect, headersTimeout: 0, bodyTimeout: 0 });
    this.#basePath = pathname === "/" ? "" : pathname;
    this.#headers = { "content-type": "application/json", ...(apiKey && { authorization: `Bearer ${apiKey}` }) };
  }

  /** Sends an attempt to its own route. */
  send(attempt: Attempt): void {
    attempt.onAbandon = this.exchange(attempt.request, {
      onSend: () => (attempt.sent = !attempt.ended),
      onEnd: (answer) => attempt.end(answer),
      onError: (error) => attempt.fail(error),
    });
  }

  /** Returns a function that breaks the connection, if the request has been sent. */
  exchange({ method, path, body, traceparent }: Request, receiver: Receiver): () => void {
    const headers = traceparent ? { ...this.#headers, traceparent } : this.#headers;
    const decoder = new StringDecoder();
    let abort: (() => void) | undefined;
    let status = 0;
    let retryAfterMs: number | undefined;
    let text = "";
    let onText = (piece: string): void => void (text += piece);

    // Only undici's dispatch interface tells a request that was never written from one whose answer was lost.
    this.#pool.dispatch({ method, path: this.#basePath + path, headers, body }, {
      onConnect(abortRequest) {
        abort = abortRequest;
        if (!receiver.onSend()) abort();
      },
      onHeaders(statusCode, rawHeaders) {
        if (statusCode < 200) return true;
        status = statusCode;
        if (status !== 200) retryAfterMs = parseRetryAfter(util.parseHeaders(rawHeaders)["retry-after"]);
        onText = receiver.onHead?.(status) ?? onText;
        return true;
      },
      onData(chunk) {
        onText(decoder.write(chunk));
        return true;
      },
      onComplete: () => receiver.onEnd({ kind: "answered", status, body: parseBody(text), retryAfterMs }),
      onError: (error) => receiver.onError(error),
    });
    return () => abort?.();
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }
}

function parseBody(text: string): unknown {
  try {
    return text && parseJson(text);
  } catch {
    return text;
  }
}

// The header has either a number of seconds or a date.
function parseRetryAfter(header: string | string[] | undefined): number | undefined {
  if (typeof header !== "string") return undefined;
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms >= 0 ? ms : undefined;
}
