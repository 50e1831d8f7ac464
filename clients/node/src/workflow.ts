import { randomUUID } from "node:crypto";
import { Events } from "./events.js";
import { Endpoint } from "./transport/endpoint.js";
import type { Transport } from "./transport/transport.js";
import type { Id, Key } from "./values.js";

export interface ApplyOptions {
  /** Makes the call idempotent. By default the client makes an id for its own retries. */
  id?: Id | undefined;
  actor?: Id | undefined;
  /** Allows only this one of the action's `from` states. */
  expect?: string | undefined;
  /** The reservation of the action's stock step. The default is the row's key, and null skips the step. */
  reservation?: Id | null | undefined;
  data?: unknown;
}

export interface Transition {
  readonly action: string;
  readonly from: string;
  readonly to: string;
  readonly actor: string | null;
  readonly time: Date;
}

export interface Applied extends Transition {
  readonly key: Key;
  readonly data: unknown;
  /** The columns that the workflow's `include` names, from before the transition. */
  readonly row?: Readonly<Record<string, unknown>>;
  readonly replayed: boolean;
}

export interface History {
  readonly state: string | null;
  /** The oldest is first. */
  readonly transitions: readonly Transition[];
}

export type WorkflowEvents = { "workflow.applied": Applied };

/** A workflow of the config. It is cheap to make, and hotrow checks its name with each call. */
export class Workflow {
  readonly events: Events<WorkflowEvents>;
  readonly #endpoint: Endpoint;

  constructor(transport: Transport, readonly name: string) {
    this.#endpoint = Endpoint.named(transport, "workflows", name);
    this.events = new Events(this.#endpoint);
  }

  /** @throws WrongState, which has the row's state and the transition that led to it. */
  apply(key: Key, action: string, options: ApplyOptions = {}): Promise<Applied> {
    return this.#endpoint.post("apply", { ...options, key, action, id: options.id ?? randomUUID() });
  }

  history(key: Key): Promise<History> {
    return this.#endpoint.get("history", { key });
  }
}
