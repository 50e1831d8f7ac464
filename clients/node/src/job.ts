import { randomUUID } from "node:crypto";
import { Endpoint } from "./transport/endpoint.js";
import type { Transport } from "./transport/transport.js";
import type { Id } from "./values.js";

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

export interface JobStatus {
  readonly name: string;
  readonly paused: boolean;
  readonly nextTick: Date | null;
  readonly nextRetry: Date | null;
  readonly running: Run | null;
  readonly lastRun: Run | null;
}

export interface CommandOptions {
  /** Makes the command idempotent for seven days. By default the client makes an id for its own retries. */
  id?: Id | undefined;
}

/** A job of the config. It is cheap to make, and hotrow checks its name with each call. */
export class Job {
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

  #command(action: string, options: CommandOptions = {}): Promise<JobStatus> {
    return this.#endpoint.post(action, { ...options, id: options.id ?? randomUUID() });
  }
}
