/// <reference lib="esnext.disposable" preserve="true" />
// The package is built once, as CommonJS, which `import` loads too. So each error class exists once in a process.
export * from "./errors.js";
export { Hotrow } from "./hotrow.js";
export { ExactNumber, parseJson, stringifyJson } from "./json.js";

export type { AddOptions, Counter, Flushed } from "./counter.js";
export type { Backlog, ConsumeOptions, Events, FollowOptions, HotrowEvent, ReadOptions } from "./events.js";
export type { CommandOptions, Job, JobStatus, Run, TaskCounts } from "./job.js";
export type { Lease } from "./lease.js";
export type { Allowance, Limit } from "./limit.js";
export type { LockMode, LockName, LockOptions, LockStatus } from "./locks.js";
export type { Monitor } from "./monitor.js";
export type { HotrowOptions } from "./options.js";
export type * from "./pool.js";
export type * from "./reservation.js";
export type * from "./room.js";
export type { Connection, MysqlConnection, PgConnection, SqliteConnection } from "./sql/connection.js";
export type { InPool, Stock } from "./stock.js";
export type { NewTask, Task, TaskState } from "./task.js";
export type { Info } from "./transport/info.js";
export type { Count, Id, Key, KeyPart } from "./values.js";
export type { ClaimedRun, Handler, WorkOptions } from "./worker/worker.js";
export type * from "./workflow.js";
