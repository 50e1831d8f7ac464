import type { Settings } from "../options.js";
import { now } from "../time.js";
import { Attempt } from "./attempt.js";
import { Batcher } from "./batcher.js";
import { Http } from "./http.js";
import { type Info, readInfo } from "./info.js";

const INFO_TIMEOUT_MS = 3000;
const TRIED_LAST_MS = 10_000;

/** One hotrow process. It gets no call until its /v1/info has shown that it suits this client. */
export class Instance {
  readonly http: Http;
  /** The latest good answer to /v1/info. */
  info: Info | undefined;

  readonly #batcher: Batcher | undefined;
  #verified = false;
  #verifying: Promise<Info> | undefined;
  #failedAt: number | undefined;

  constructor(readonly url: string, settings: Settings) {
    this.http = new Http(url, settings);
    this.#batcher = settings.batching ? new Batcher(this.http) : undefined;
  }

  get hasFailedRecently(): boolean {
    return this.#failedAt !== undefined && now() - this.#failedAt < TRIED_LAST_MS;
  }

  /** An instance that did not answer is verified again, so that no further write is lost in a frozen process. */
  markFailed({ answered }: { answered: boolean }): void {
    this.#failedAt = now();
    this.#verified &&= answered;
  }

  send(attempt: Attempt, alone: boolean): void {
    if (!this.#verified) {
      this.verify().then(() => this.send(attempt, alone), (error: unknown) => attempt.fail(error as Error));
    } else if (this.#batcher && !alone) {
      this.#batcher.send(attempt);
    } else {
      this.http.send(attempt);
    }
  }

  /** Asks for /v1/info. Concurrent callers share one request. */
  verify(): Promise<Info> {
    return (this.#verifying ??= this.#askForInfo().finally(() => (this.#verifying = undefined)));
  }

  async #askForInfo(): Promise<Info> {
    const attempt = new Attempt({ method: "GET", path: "/v1/info" }, INFO_TIMEOUT_MS);
    this.http.send(attempt);
    const outcome = await attempt.outcome;
    if (outcome.kind !== "answered") throw outcome.cause;
    this.info = readInfo(this.url, outcome);
    this.#verified = true;
    return this.info;
  }
}
