import { Attempt } from "./transport/attempt.js";
import type { Outcome } from "./transport/call.js";
import { classify } from "./transport/failure.js";
import type { Instance } from "./transport/instance.js";

const TIMEOUT_MS = 5000;

/** The routes that describe one instance. They are asked once, and never of another instance. */
export class Monitor {
  readonly url: string;
  readonly #instance: Instance;

  constructor(instance: Instance) {
    this.url = instance.url;
    this.#instance = instance;
  }

  /** Whether the process answers /healthz. */
  async isAlive(): Promise<boolean> {
    return succeeded(await this.#get("/healthz"));
  }

  /** Whether /readyz says that the instance can serve calls. */
  async isReady(): Promise<boolean> {
    return succeeded(await this.#get("/readyz"));
  }

  /** The Prometheus metrics, as text. */
  async metrics(): Promise<string> {
    return (await this.#read("/metrics")) as string;
  }

  async openapi(): Promise<Record<string, unknown>> {
    return (await this.#read("/openapi.json")) as Record<string, unknown>;
  }

  async #read(path: string): Promise<unknown> {
    const outcome = await this.#get(path);
    if (outcome.kind === "answered" && succeeded(outcome)) return outcome.body;
    throw classify(this.url, outcome).error;
  }

  #get(path: string): Promise<Outcome> {
    const attempt = new Attempt({ method: "GET", path }, TIMEOUT_MS);
    this.#instance.http.send(attempt);
    return attempt.outcome;
  }
}

function succeeded(outcome: Outcome): boolean {
  return outcome.kind === "answered" && outcome.status === 200;
}
