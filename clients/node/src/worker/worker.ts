import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setImmediate } from "node:timers/promises";
import { RunLost } from "../errors.js";
import { LeaseClock } from "../lease-clock.js";
import { sleep } from "../time.js";
import type { Reply } from "../transport/call.js";
import type { Endpoint } from "../transport/endpoint.js";
import { isOutage, OUTAGE_PAUSE_MS } from "../transport/failure.js";
import { reliableUntil, Renewer } from "./renewer.js";
import { describeFailure, ResultQueue } from "./result-queue.js";

const POLL_MS = 20_000;
// One renewal carries every run of the worker, and hotrow takes this many handles.
const MAX_CONCURRENCY = 1000;

export interface WorkOptions {
  /** How many runs may be handled at once. The default is 1. */
  concurrency?: number | undefined;
  /** Stops the claiming. The runs that have begun are finished first. */
  signal?: AbortSignal | undefined;
  /** The worker's name in the job's history. The default is the host's name and the process's id. */
  name?: string | undefined;
}

/** One attempt at a task, or at a tick of the job's schedule. */
export interface ClaimedRun<Payload = unknown> {
  readonly job: string;
  /** The task's id, or null for a tick. */
  readonly id: string | null;
  /** When the task or the tick was due. */
  readonly tick: Date;
  /** It counts from 1. */
  readonly attempt: number;
  /** It rises with each run of this task, or of this job's ticks. */
  readonly token: number;
  /** The task's payload, or the job's for a tick. It is null if there is none. */
  readonly payload: Payload;
  /** The trace of the call that enqueued the task. */
  readonly traceparent: string | null;
  /** Aborts with a RunLost when the lease is lost, or the job's timeout has passed. The handler should then stop. */
  readonly signal: AbortSignal;
}

/** A run succeeds if its handler returns, and fails if its handler throws. */
export type Handler<Payload = unknown> = (run: ClaimedRun<Payload>) => unknown;

type Offer<Payload> = Omit<ClaimedRun<Payload>, "signal"> & { readonly handle: string };

interface Claim<Payload> {
  readonly runs: readonly Offer<Payload>[];
  readonly leaseMs: number;
  readonly waitedMs: number;
}

/** Claims a job's runs for its free slots. A run keeps its slot and its lease until its result has been sent. */
export class Worker<Payload> {
  readonly #endpoint: Endpoint;
  readonly #handler: Handler<Payload>;
  readonly #concurrency: number;
  readonly #signal: AbortSignal | undefined;
  readonly #name: string;
  readonly #renewer: Renewer;
  readonly #results: ResultQueue;
  /** It changes only when an answer has been read, so the runs of a claim whose reply was lost are given again. */
  #claimId = randomUUID();
  #running = 0;
  #onRunEnded: (() => void) | undefined;

  constructor(endpoint: Endpoint, options: WorkOptions, handler: Handler<Payload>) {
    const { concurrency = 1, signal, name = `${hostname()}:${process.pid}`, ...unknown } = options;
    if (typeof handler !== "function") throw new TypeError("a worker needs a handler: write work(options, handler)");
    const [misspelt] = Object.keys(unknown);
    if (misspelt !== undefined) throw new TypeError(`a worker has no option ${misspelt}`);
    if (!(Number.isInteger(concurrency) && concurrency >= 1 && concurrency <= MAX_CONCURRENCY)) {
      throw new RangeError(`concurrency must be an integer from 1 to ${MAX_CONCURRENCY}`);
    }
    this.#endpoint = endpoint;
    this.#handler = handler;
    this.#concurrency = concurrency;
    this.#signal = signal;
    this.#name = name;
    this.#renewer = new Renewer(endpoint);
    this.#results = new ResultQueue(endpoint);
  }

  /** However it ends, it first waits for every handler that has begun. */
  async run(): Promise<void> {
    try {
      while (!this.#isStopping) {
        if (this.#running < this.#concurrency) await this.#claim();
        else await this.#someRunEnds();
      }
    } finally {
      while (this.#running > 0) await this.#someRunEnds();
      this.#renewer.stop();
    }
  }

  get #isStopping(): boolean {
    return this.#signal?.aborted === true || this.#endpoint.transport.closing.aborted;
  }

  async #someRunEnds(): Promise<void> {
    await new Promise<void>((resolve) => (this.#onRunEnded = resolve));
    // The runs whose results were sent together end in the same turn, and one claim should replace them all.
    await setImmediate();
  }

  async #claim(): Promise<void> {
    const { transport, route } = this.#endpoint;
    const fields = { id: this.#claimId, max: this.#concurrency - this.#running, worker: this.#name };
    const options = { waitMs: POLL_MS, signal: this.#signal };
    try {
      this.#start(await this.#endpoint.call<Claim<Payload>>("POST", "claim", fields, options));
      this.#claimId = randomUUID();
    } catch (error) {
      if (this.#isStopping) return;
      // If no instance has ever answered, the URL is probably wrong.
      if (!isOutage(error) || !transport.info) throw error;
      transport.report(`the worker of ${route} cannot claim runs, and keeps trying`, error);
      await sleep(OUTAGE_PAUSE_MS, this.#signal);
    }
  }

  #start({ body, sentAt }: Reply<Claim<Payload>>): void {
    const until = reliableUntil(sentAt + body.waitedMs, body.leaseMs);
    this.#renewer.setLease(body.leaseMs);
    for (const offer of body.runs) {
      const clock = new LeaseClock(this.#endpoint.transport.closing, until, (reason, options) => {
        return new RunLost(`${describe(offer)} was lost: ${reason}`, options);
      });
      this.#running++;
      this.#renewer.clocks.set(offer.handle, clock);
      void this.#handle(offer, clock, body.leaseMs).finally(() => {
        this.#renewer.clocks.delete(offer.handle);
        this.#running--;
        this.#onRunEnded?.();
      });
    }
  }

  async #handle({ handle, ...run }: Offer<Payload>, clock: LeaseClock, leaseMs: number): Promise<void> {
    const { transport } = this.#endpoint;
    const subject = describe(run);
    let error: string | undefined;
    try {
      if (!clock.held) clock.lost.throwIfAborted();
      await this.#handler({ ...run, signal: clock.lost });
    } catch (thrown) {
      transport.report(`${subject} failed`, thrown);
      // With no result, the run goes to another worker, and does not use up one of its retries.
      if (!clock.held) return;
      error = describeFailure(thrown);
    }
    clock.stop();
    await this.#results.send({ handle, error }, leaseMs).catch((cause: unknown) => {
      transport.report(`the result of ${subject} may not have been recorded`, cause);
    });
  }
}

function describe({ job, id, tick }: Pick<ClaimedRun, "job" | "id" | "tick">): string {
  return `${id === null ? `the tick ${tick.toISOString()}` : `the task ${JSON.stringify(id)}`} of the job ${job}`;
}
