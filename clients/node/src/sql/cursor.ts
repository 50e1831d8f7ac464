import { HotrowError } from "../errors.js";
import type { Session } from "./connection.js";
import { asOwnTransaction } from "./own-transaction.js";
import { type CursorKey, moveCursor, readCursor } from "./statements.js";

const MAX_CONSUMER_BYTES = 255;

/** A consumer's row in hotrow_cursor, which any number of processes may try to move. */
export class Cursor {
  /** The id of the last handled event, as this process last saw it. It is undefined if there is no row. */
  position: number | undefined;

  readonly #session: Session;
  readonly #prefix: string;
  readonly #key: CursorKey;

  constructor(session: Session, prefix: string, key: CursorKey) {
    if (!key.consumer || Buffer.byteLength(key.consumer) > MAX_CONSUMER_BYTES) {
      throw new RangeError(`consumer must have 1 to ${MAX_CONSUMER_BYTES} bytes`);
    }
    this.#session = session;
    this.#prefix = prefix;
    this.#key = key;
  }

  /** Reads the row again, and returns whether another process has moved it. */
  async refresh(): Promise<boolean> {
    const before = this.position;
    const row = (await this.#session.firstRow(readCursor(this.#prefix, this.#key))) as object | undefined;
    // The connection's options decide whether a row is an object or an array, and how a BIGINT arrives.
    this.position = row && Number(Object.values(row)[0]);
    return this.position !== before;
  }

  /** Moves to `id` and does `work` in one transaction. It does neither if another process has moved the cursor. */
  async advance(id: number, work: () => unknown): Promise<boolean> {
    const session = this.#session;
    await session.begin();
    try {
      // Moving first locks the row, so a rival waits here, and does not start the same work.
      if ((await session.run(moveCursor(this.#prefix, this.#key, this.position, id))) !== 1) {
        await session.rollback();
        return false;
      }
      await asOwnTransaction(work);
      // `work` may have caught an error that ended the transaction. COMMIT would then succeed, and save nothing.
      if (!(await session.inTransaction())) {
        throw new HotrowError(`the transaction of event ${id} ended inside its handler, as it does after a deadlock`);
      }
      await session.commit();
    } catch (error) {
      await this.#rollBackAfterFailure();
      throw error;
    }
    this.position = id;
    return true;
  }

  async #rollBackAfterFailure(): Promise<void> {
    try {
      await this.#session.rollback();
    } catch {
      // The connection or the transaction has already ended, and the first error says why.
    }
  }
}
