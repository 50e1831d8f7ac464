import { clearTimeout } from "node:timers";
import { parseJson } from "../json.js";
import { startTimer } from "../time.js";
import type { Attempt } from "./attempt.js";
import type { Answer, Request } from "./call.js";
import type { Http, Receiver } from "./http.js";

// A head that takes longer probably went to a dead connection, which must not stop the calls behind it.
const HEAD_WAIT_MS = 1000;

/** The queue from which a batch came. */
export interface BatchSource {
  /** It is called once: when the response's head arrives, or is no longer worth waiting for. */
  onStarted(): void;
  /** Takes back an attempt that was not sent, and has not ended. */
  enqueue(attempt: Attempt): void;
}

interface Line {
  index: number;
  status: number;
  body: unknown;
}

/** One request to /v1/batch. It ends each of its attempts as soon as that attempt's line arrives. */
export class Batch implements Receiver {
  readonly #http: Http;
  readonly #source: BatchSource;
  #attempts: readonly Attempt[];
  /** It is undefined once the source has been told of the start. */
  #headTimer: NodeJS.Timeout | undefined;
  #partialLine = "";

  constructor(http: Http, attempts: readonly Attempt[], source: BatchSource) {
    this.#http = http;
    this.#attempts = attempts;
    this.#source = source;
  }

  send(): void {
    this.#headTimer = startTimer(HEAD_WAIT_MS, () => this.#started());
    const body = `{"calls":[${this.#attempts.map(({ request }) => encodeCall(request)).join(",")}]}`;
    const abort = this.#http.exchange({ method: "POST", path: "/v1/batch", body }, this);
    const abortIfUnwanted = () => {
      if (!this.#attempts.every((attempt) => attempt.ended)) return;
      abort();
      this.#started();
    };
    for (const attempt of this.#attempts) attempt.onAbandon = abortIfUnwanted;
  }

  onSend(): boolean {
    // An attempt that timed out during the connect has been reported as unsent, which must stay true.
    if (this.#attempts.some((attempt) => attempt.ended)) {
      this.#giveBack();
      return false;
    }
    for (const attempt of this.#attempts) attempt.sent = true;
    return true;
  }

  onHead(status: number): ((text: string) => void) | undefined {
    this.#started();
    return status === 200 ? (text) => this.#read(text) : undefined;
  }

  onEnd(answer: Answer): void {
    for (const attempt of this.#attempts) {
      if (attempt.ended) continue;
      if (answer.status === 200) {
        attempt.fail(new Error("the batch ended without an answer to this call"));
      } else if (answer.status === 400 || answer.status === 413) {
        // No call was started. One call may have spoilt the batch, and must not fail the others.
        attempt.sent = false;
        this.#http.send(attempt);
      } else {
        attempt.end(answer);
      }
    }
  }

  onError(error: Error): void {
    this.#started();
    for (const attempt of this.#attempts) attempt.fail(error);
  }

  // A malformed line throws, which breaks the connection and leads to onError.
  #read(text: string): void {
    const lines = text.split("\n");
    lines[0] = this.#partialLine + (lines[0] ?? "");
    this.#partialLine = lines.pop() ?? "";
    for (const line of lines) {
      const { index, status, body } = parseJson(line) as Line;
      this.#attempts[index]?.end({ kind: "answered", status, body });
    }
  }

  #giveBack(): void {
    const waiting = this.#attempts.filter((attempt) => !attempt.ended);
    this.#attempts = [];
    for (const attempt of waiting) {
      attempt.onAbandon = undefined;
      this.#source.enqueue(attempt);
    }
  }

  #started(): void {
    if (!this.#headTimer) return;
    clearTimeout(this.#headTimer);
    this.#headTimer = undefined;
    this.#source.onStarted();
  }
}

function encodeCall({ method, path, body, traceparent }: Request): string {
  const optional = (body ? `,"body":${body}` : "") + (traceparent ? `,"traceparent":"${traceparent}"` : "");
  return `{"method":"${method}","path":${JSON.stringify(path)}${optional}}`;
}
