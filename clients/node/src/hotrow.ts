import { Counter } from "./counter.js";
import { Job, type JobStatus } from "./job.js";
import type { Lease } from "./lease.js";
import { Limit } from "./limit.js";
import { acquire, type LockName, type LockOptions, type LockStatus, lockStatus, runUnder } from "./locks.js";
import { Monitor } from "./monitor.js";
import { type HotrowOptions, toSettings } from "./options.js";
import { Pool } from "./pool.js";
import { Room } from "./room.js";
import { Stock } from "./stock.js";
import { Endpoint } from "./transport/endpoint.js";
import type { Info } from "./transport/info.js";
import { Transport } from "./transport/transport.js";
import { Workflow } from "./workflow.js";

/** The client of one hotrow deployment. Make one for the whole process. It connects at its first call. */
export class Hotrow implements AsyncDisposable {
  /** Orders over several pools, in which each line names its pool. */
  readonly stock: Stock;
  /** The health and metrics of each instance. */
  readonly instances: readonly Monitor[];

  readonly #transport: Transport;

  constructor(options: HotrowOptions) {
    this.#transport = new Transport(toSettings(options));
    this.stock = new Stock(new Endpoint(this.#transport, "stock", "/v1/stock"));
    this.instances = this.#transport.instances.map((instance) => new Monitor(instance));
  }

  /** Reaches one instance now, so that a wrong URL, key or version shows when the application starts. */
  connect(): Promise<Info> {
    return this.#transport.connect();
  }

  pool(name: string): Pool {
    return new Pool(this.#transport, name);
  }

  counter(name: string): Counter {
    return new Counter(this.#transport, name);
  }

  workflow(name: string): Workflow {
    return new Workflow(this.#transport, name);
  }

  room(name: string): Room {
    return new Room(this.#transport, name);
  }

  limit(name: string): Limit {
    return new Limit(this.#transport, name);
  }

  /** `Payload` is the caller's own word for the type of the job's payloads, which nothing checks. */
  job<Payload = unknown>(name: string): Job<Payload> {
    return new Job(this.#transport, name);
  }

  async jobs(): Promise<JobStatus[]> {
    return (await new Endpoint(this.#transport, "jobs", "/v1/jobs").get<{ jobs: JobStatus[] }>("")).jobs;
  }

  /**
   * Acquires a lock, which is not re-entrant. Release it with `await using`, or with `release()`.
   * @throws Busy
   */
  lock(name: LockName, options: LockOptions = {}): Promise<Lease> {
    return acquire(this.#transport, name, options);
  }

  /**
   * Runs `body` under a lock, and then releases the lock.
   * @throws Busy, or LockLost if the lease was lost before `body` ended.
   */
  async withLock<T>(name: LockName, options: LockOptions, body: (lease: Lease) => T | Promise<T>): Promise<T> {
    return runUnder(await this.lock(name, options), body);
  }

  lockStatus(name: string): Promise<LockStatus> {
    return lockStatus(this.#transport, name);
  }

  /** Ends every wait, and lets the other calls finish. Leases that are still held are lost, and left to expire. */
  close(): Promise<void> {
    return this.#transport.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
