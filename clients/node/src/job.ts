import { randomUUID } from "node:crypto";
import { type Refusal, WrongState } from "./errors.js";
import type { Connection, SqliteConnection } from "./sql/connection.js";
import { runInTransaction, runInTransactionSync, sessionOf } from "./sql/connection.js";
import { insertTask } from "./sql/statements.js";
import { type NewTask, type Task, toTaskRow } from "./task.js";
import { Endpoint } from "./transport/endpoint.js";
import type { Transport } from "./transport/transport.js";
import type { Id } from "./values.js";
import { type Handler, Worker, type WorkOptions } from "./worker/worker.js";

export interface Run {
  readonly tick: Date;
  readonly attempt: number;
  readonly token: number;
  readonly manual: boolean;
  readonly state: "running" | "succeeded" | "failed" | "abandoned";
  readonly instance: string;
  readonly startedAt: Date;
  readonly finishedAt: Date | null;
  readonly error: string | null;
}

/** Each count stops at 10,000. */
export interface TaskCounts {
  readonly due: number;
  readonly running: number;
  readonly failed: number;
  readonly oldestDue: Date | null;
}

export interface JobStatus {
  readonly name: string;
  readonly paused: boolean;
  readonly nextTick: Date | null;
  readonly nextRetry: Date | null;
  readonly running: Run | null;
  readonly lastRun: Run | null;
  /** It is null in the answers to `run`, `pause` and `resume`. */
  readonly tasks: TaskCounts | null;
}

export interface CommandOptions {
  /** Makes the command idempotent for seven days. By default the client makes an id for its own retries. */
  id?: Id | undefined;
}

/** A job of the config. It is cheap to make, and hotrow checks its name with each call. */
export class Job<Payload = unknown> {
  readonly #endpoint: Endpoint;

  constructor(transport: Transport, readonly name: string) {
    this.#endpoint = Endpoint.named(transport, "jobs", name);
  }

  /** Requests one run, and does not wait for it. */
  run(options?: CommandOptions): Promise<JobStatus> {
    return this.#command("run", options);
  }

  pause(options?: CommandOptions): Promise<JobStatus> {
    return this.#command("pause", options);
  }

  resume(options?: CommandOptions): Promise<JobStatus> {
    return this.#command("resume", options);
  }

  /** The newest is first. */
  async runs(): Promise<Run[]> {
    return (await this.#endpoint.get<{ runs: Run[] }>("runs")).runs;
  }

  /** Adds a task. The same id again gives the task as it stands. */
  enqueue(task: NewTask<Payload>): Promise<Task<Payload>> {
    return this.#endpoint.post("enqueue", task);
  }

  /**
   * Adds a task in the connection's open transaction, so that both commit or neither does.
   * @throws the driver's duplicate-key error if the id has been used.
   */
  async enqueueIn(connection: Connection, task: NewTask<Payload>): Promise<void> {
    const { transport } = this.#endpoint;
    const session = sessionOf(connection);
    const row = toTaskRow(task, Date.now());
    const { tablePrefix } = await transport.connect();
    await runInTransaction(session, insertTask(tablePrefix, this.name, row, transport.traceparent()));
  }

  /** `enqueueIn`, for a transaction function of better-sqlite3. The client must have made a call, or `connect()`. */
  enqueueInSync(database: SqliteConnection, task: NewTask<Payload>): void {
    const { transport } = this.#endpoint;
    const row = toTaskRow(task, Date.now());
    runInTransactionSync(database, insertTask(transport.tablePrefixNow(), this.name, row, transport.traceparent()));
  }

  /** @throws WrongState if the task is running, has succeeded or has failed. */
  cancel(id: Id): Promise<Task<Payload>> {
    return this.#endpoint.post("cancel", { id }, { isFinal: isFinalForCancel });
  }

  task(id: Id): Promise<Task<Payload>> {
    return this.#endpoint.get("task", { id });
  }

  /**
   * Handles the ticks and tasks of a job that has `worker = true`, until the signal aborts or the client is closed.
   * It outlasts an outage, and throws only if hotrow refuses the worker itself. A run may be handled more than once.
   */
  async work(options: WorkOptions, handler: Handler<Payload>): Promise<void> {
    await new Worker(this.#endpoint, options, handler).run();
  }

  #command(action: string, options: CommandOptions = {}): Promise<JobStatus> {
    return this.#endpoint.post(action, { ...options, id: options.id ?? randomUUID() });
  }
}

// A running task may yet fail and wait for a retry, and a late attempt would then cancel it.
function isFinalForCancel(refusal: Refusal): boolean {
  return refusal instanceof WrongState && refusal.state !== "running";
}
