import { stringifyJson } from "./json.js";
import { type Id, toText } from "./values.js";

const MAX_ID_BYTES = 255;
const MAX_PAYLOAD_BYTES = 64 * 1024;
const MAX_DELAY_MS = 3650 * 24 * 3600 * 1000;

export type TaskState = "waiting" | "running" | "succeeded" | "failed" | "cancelled";

/** It has at most one of `at` and `delayMs`. With neither, the task is due at once. */
export interface NewTask<Payload = unknown> {
  /** Names the task within its job. */
  id: Id;
  at?: Date | undefined;
  delayMs?: number | undefined;
  payload?: Payload | undefined;
}

export interface Task<Payload = unknown> {
  readonly id: string;
  /** A task is also "waiting" between its retries. */
  readonly state: TaskState;
  readonly at: Date;
  /** It is null if the task has none. */
  readonly payload: Payload;
  readonly attempts: number;
  /** The error of the latest attempt. */
  readonly error: string | null;
  readonly finishedAt: Date | null;
  readonly replayed: boolean;
}

/** The columns of a new row of hotrow_task, apart from its job. */
export interface TaskRow {
  readonly id: string;
  readonly dueMs: number;
  readonly payload: string | undefined;
}

/** Validates a task as hotrow would, since hotrow does not see a row that the caller inserts until it is due. */
export function toTaskRow({ id, at, delayMs, payload, ...unknown }: NewTask, nowMs: number): TaskRow {
  const [misspelt] = Object.keys(unknown);
  if (misspelt !== undefined) throw new TypeError(`a task has no field ${misspelt}`);
  if (!["string", "number", "bigint"].includes(typeof id)) throw new TypeError("a task needs an id");
  const row = {
    id: toText(id),
    dueMs: dueMsOf(at, delayMs, nowMs),
    payload: payload === undefined || payload === null ? undefined : stringifyJson(payload),
  };
  if (!row.id || Buffer.byteLength(row.id) > MAX_ID_BYTES) throw new RangeError(`id needs 1 to ${MAX_ID_BYTES} bytes`);
  if (Buffer.byteLength(row.payload ?? "") > MAX_PAYLOAD_BYTES) {
    throw new RangeError(`payload has more than ${MAX_PAYLOAD_BYTES} bytes`);
  }
  return row;
}

function dueMsOf(at: Date | undefined, delayMs: number | undefined, nowMs: number): number {
  if (at !== undefined && delayMs !== undefined) throw new TypeError("a task has either at or delayMs, and not both");
  if (delayMs !== undefined && !(Number.isInteger(delayMs) && delayMs >= 0)) {
    throw new RangeError("delayMs must be an integer of 0 or more");
  }
  const dueMs = at === undefined ? nowMs + (delayMs ?? 0) : at.getTime();
  if (!(dueMs - nowMs <= MAX_DELAY_MS)) throw new RangeError("a task needs a valid time, at most ten years ahead");
  return dueMs;
}
