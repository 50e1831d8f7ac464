import { Gone, type Overloaded, type Unavailable } from "./errors.js";
import { type Connection, sessionOf } from "./sql/connection.js";
import { Cursor } from "./sql/cursor.js";
import { sleep } from "./time.js";
import type { Endpoint } from "./transport/endpoint.js";
import { isOutage, OUTAGE_PAUSE_MS } from "./transport/failure.js";
import { decode } from "./wire.js";

// Proxies commonly end a request that has been silent for 30 s or more.
const POLL_MS = 25_000;

/** A CloudEvent. `Types` maps each type of event to its data. Later servers may add types. */
export type HotrowEvent<Types> = {
  [Type in keyof Types]: {
    /** A pool or a workflow numbers its events in commit order, without gaps. */
    readonly id: number;
    readonly source: string;
    readonly type: Type;
    readonly subject: string;
    readonly time: Date;
    /** The trace of the call that caused the event, if that call had one. */
    readonly traceparent?: string;
    readonly data: Types[Type];
  };
}[keyof Types];

export interface ReadOptions {
  /** The id of the last event that the caller has seen. The default is to start at the oldest stored event. */
  after?: number | undefined;
  /** How many events each request fetches. */
  pageSize?: number | undefined;
}

export interface FollowOptions extends ReadOptions {
  /** Ends the iteration, without an error. */
  signal?: AbortSignal | undefined;
  /** Is told each time that hotrow has been unavailable for a whole deadline. It may throw to end the iteration. */
  onOutage?: ((error: Unavailable | Overloaded) => void) | undefined;
}

export interface ConsumeOptions<C> extends Omit<FollowOptions, "after"> {
  /** Processes that use the same name share one cursor. */
  consumer: string;
  /** A connection to hotrow's database that nothing else uses meanwhile. */
  connection: C;
}

/** The events that have yet to be relayed to one Kafka topic. */
export interface Backlog {
  readonly topic: string;
  readonly waiting: number;
  readonly since: Date | null;
}

/** The events of one pool or workflow. Each way to read them throws Gone if the events at the cursor were deleted. */
export class Events<Types> {
  readonly #endpoint: Endpoint;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  /** Gives the stored events, and ends after the last one. */
  async *list({ after, pageSize }: ReadOptions = {}): AsyncGenerator<HotrowEvent<Types>, void> {
    for (let page; (page = await this.#page({ after, pageSize })).length > 0; after = page.at(-1)?.id) yield* page;
  }

  /** Gives the stored events, and then each new event, until the signal aborts or the client is closed. */
  async *follow(options: FollowOptions = {}): AsyncGenerator<HotrowEvent<Types>, void> {
    let { after } = options;
    while (!this.#hasEnded(options)) {
      for (const event of await this.#nextPage({ ...options, after })) {
        if (this.#hasEnded(options)) return;
        yield event;
        after = event.id;
      }
    }
  }

  /**
   * Follows the events from a cursor in hotrow_cursor. `handle` runs in the transaction that moves the cursor, so what
   * it writes on the connection commits once for each event, however many processes run.
   * If `handle` throws, the transaction rolls back, and this call throws that error.
   */
  async consume<C extends Connection>(
    { consumer, connection, ...options }: ConsumeOptions<C>,
    handle: (event: HotrowEvent<Types>, connection: C) => unknown,
  ): Promise<void> {
    const session = sessionOf(connection);
    if (await session.inTransaction()) {
      throw new TypeError("consume runs its own transactions, so the connection must be in autocommit, with none open");
    }
    const { tablePrefix } = await this.#endpoint.transport.connect();
    const cursor = new Cursor(session, tablePrefix, { consumer, source: this.#endpoint.route });
    while (!this.#hasEnded(options)) {
      await cursor.refresh();
      for (const event of await this.#nextPageAt(cursor, options)) {
        if (this.#hasEnded(options) || !(await cursor.advance(event.id, () => handle(event, connection)))) break;
      }
    }
  }

  async backlog(): Promise<Backlog[]> {
    return (await this.#endpoint.get<{ topics: Backlog[] }>("backlog")).topics;
  }

  // Gone is no error if another process has moved the cursor on since this one read it.
  async #nextPageAt(cursor: Cursor, options: FollowOptions): Promise<HotrowEvent<Types>[]> {
    try {
      return await this.#nextPage({ ...options, after: cursor.position });
    } catch (error) {
      if (error instanceof Gone && (await cursor.refresh())) return [];
      throw error;
    }
  }

  /** Waits for events. The page is empty if none came, if hotrow is down, or if the reader has been told to end. */
  async #nextPage(options: FollowOptions): Promise<HotrowEvent<Types>[]> {
    try {
      return await this.#page(options, POLL_MS);
    } catch (error) {
      if (this.#hasEnded(options)) return [];
      // If no instance has ever answered, the URL is probably wrong.
      if (!isOutage(error) || !this.#endpoint.transport.info) throw error;
      // A read never ends in OutcomeUnknown.
      options.onOutage?.(error as Unavailable | Overloaded);
      await sleep(OUTAGE_PAUSE_MS, options.signal);
      return [];
    }
  }

  async #page({ after, pageSize, signal }: FollowOptions, waitMs?: number): Promise<HotrowEvent<Types>[]> {
    type Page = { events: { id: string; data: unknown }[] };
    const { events } = await this.#endpoint.get<Page>("events", { after, limit: pageSize }, { waitMs, signal });
    // Unlike `data` elsewhere, an event's data is hotrow's own object, and not the user's.
    return events.map((event) => ({ ...event, id: Number(event.id), data: decode(event.data) }) as HotrowEvent<Types>);
  }

  #hasEnded({ signal }: FollowOptions): boolean {
    return signal?.aborted === true || this.#endpoint.transport.closing.aborted;
  }
}
