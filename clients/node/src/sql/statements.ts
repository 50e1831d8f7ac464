// Every statement that the client runs on the caller's connection. `prefix` is the server's table prefix.
import type { TaskRow } from "../task.js";
import type { Statement } from "./connection.js";

/** It changes one row if the reservation is a hold, which then can no longer expire. */
export function claim(prefix: string, pool: string, id: string): Statement {
  return {
    sql: `UPDATE ${prefix}reservation SET state = 'claimed' WHERE pool = ? AND id = ? AND state = 'held'`,
    values: [pool, id],
  };
}

/** It violates NOT NULL if a higher token has committed. */
export function fence(prefix: string, name: string, token: number): Statement {
  const insert = `INSERT INTO ${prefix}fence (name, token) VALUES (?, ?)`;
  return {
    sql: `${insert} ON CONFLICT (name) DO UPDATE
          SET token = CASE WHEN excluded.token >= ${prefix}fence.token THEN excluded.token END`,
    mysql: `${insert} ON DUPLICATE KEY UPDATE token = IF(VALUES(token) >= token, VALUES(token), NULL)`,
    values: [name, String(token)],
  };
}

/** It violates the primary key if the job has a task with this id. */
export function insertTask(prefix: string, job: string, task: TaskRow, traceparent: string | undefined): Statement {
  const columns = { job, id: task.id, due_ms: String(task.dueMs), payload: task.payload, traceparent };
  const given = Object.entries(columns).filter((column): column is [string, string] => column[1] !== undefined);
  const names = given.map(([name]) => name).join(", ");
  return {
    sql: `INSERT INTO ${prefix}task (${names}) VALUES (${given.map(() => "?").join(", ")})`,
    values: given.map(([, value]) => value),
  };
}

export interface CursorKey {
  readonly consumer: string;
  readonly source: string;
}

export function readCursor(prefix: string, { consumer, source }: CursorKey): Statement {
  return { sql: `SELECT last_id FROM ${prefix}cursor WHERE consumer = ? AND source = ?`, values: [consumer, source] };
}

/** It changes one row only if the cursor is still at `from`, where undefined means that it has no row. */
export function moveCursor(prefix: string, key: CursorKey, from: number | undefined, to: number): Statement {
  const values = [String(to), key.consumer, key.source];
  if (from === undefined) {
    const row = `INTO ${prefix}cursor (last_id, consumer, source) VALUES (?, ?, ?)`;
    return { sql: `INSERT ${row} ON CONFLICT DO NOTHING`, mysql: `INSERT IGNORE ${row}`, values };
  }
  return {
    sql: `UPDATE ${prefix}cursor SET last_id = ? WHERE consumer = ? AND source = ? AND last_id = ?`,
    values: [...values, String(from)],
  };
}
