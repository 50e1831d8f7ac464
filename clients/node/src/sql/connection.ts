// Runs statements on the caller's own connection. The package depends on no driver: it knows each by its shape.

/** A Client or PoolClient of pg. */
export interface PgConnection {
  query(text: string, values: string[]): Promise<{ rows: unknown[]; rowCount: number | null }>;
  escapeIdentifier(name: string): string;
}

/** A Connection or PoolConnection of mysql2/promise. */
export interface MysqlConnection {
  execute(sql: string, values: string[]): Promise<[unknown, unknown]>;
  beginTransaction(): Promise<void>;
  commit(): Promise<void>;
  rollback(): Promise<void>;
}

/** A Database of better-sqlite3. */
export interface SqliteConnection {
  prepare(sql: string): { run(...values: string[]): { changes: number }; get(...values: string[]): unknown };
  exec(sql: string): unknown;
  readonly inTransaction: boolean;
}

export type Connection = PgConnection | MysqlConnection | SqliteConnection;

/** SQL with a ? for each value. Every value is bound as text, which no driver rounds. */
export interface Statement {
  /** For PostgreSQL and SQLite, and for MySQL unless `mysql` is set. */
  readonly sql: string;
  readonly mysql?: string;
  readonly values: string[];
}

// Flags of MySQL's server status.
const IN_TRANSACTION = 1;
const AUTOCOMMIT = 2;

const PG_NO_ACTIVE_TRANSACTION = "25P01";

type MaybePromise<T> = T | Promise<T>;

/** The same few operations on any of the drivers. */
export interface Session {
  /** Returns the number of rows that changed. */
  run(statement: Statement): MaybePromise<number>;
  firstRow(statement: Statement): MaybePromise<unknown>;
  /** False if the next statement would commit by itself. It throws in a transaction that PostgreSQL has aborted. */
  inTransaction(): MaybePromise<boolean>;
  begin(): MaybePromise<unknown>;
  commit(): MaybePromise<unknown>;
  rollback(): MaybePromise<unknown>;
}

export function sessionOf(connection: Connection): Session {
  if ("inTransaction" in connection && "prepare" in connection) return sqliteSession(connection);
  if ("escapeIdentifier" in connection) return pgSession(connection);
  // A pool or a callback connection of mysql2 has a method that the promise connection lacks.
  if ("beginTransaction" in connection && !("getConnection" in connection || "promise" in connection)) {
    return mysqlSession(connection);
  }
  throw new TypeError(
    "expected one connection of pg, mysql2/promise or better-sqlite3. A pool would run the statement outside your " +
      "transaction. For a callback connection of mysql2, pass connection.promise().",
  );
}

/** Runs a statement that protects the caller's transaction, and so would be useless outside one. */
export async function runInTransaction(session: Session, statement: Statement): Promise<number> {
  requireTransaction(await session.inTransaction());
  return session.run(statement);
}

export function runInTransactionSync(database: SqliteConnection, statement: Statement): number {
  if (!("inTransaction" in database)) throw new TypeError("a synchronous call needs a Database of better-sqlite3");
  requireTransaction(database.inTransaction);
  return runOnSqlite(database, statement);
}

function requireTransaction(isOpen: boolean): void {
  if (!isOpen) throw new TypeError("the connection has no open transaction: run BEGIN on this same connection first");
}

/** Whether a driver's error says that a column which is NOT NULL was set to NULL. */
export function isNullViolation(error: unknown): boolean {
  const code = (error as { code?: unknown }).code;
  return code === "23502" || code === "ER_BAD_NULL_ERROR" || code === "SQLITE_CONSTRAINT_NOTNULL";
}

function pgSession(client: PgConnection): Session {
  const query = ({ sql, values }: Statement) => {
    let number = 0;
    return client.query(sql.replaceAll("?", () => `$${++number}`), values);
  };
  return {
    run: async (statement) => (await query(statement)).rowCount ?? 0,
    firstRow: async (statement) => (await query(statement)).rows[0],
    // Only recent versions of pg expose the transaction's status, so this asks the server.
    async inTransaction() {
      try {
        await client.query("SAVEPOINT hotrow_check; RELEASE SAVEPOINT hotrow_check", []);
        return true;
      } catch (error) {
        if ((error as { code?: unknown }).code === PG_NO_ACTIVE_TRANSACTION) return false;
        throw error;
      }
    },
    begin: () => client.query("BEGIN", []),
    commit: () => client.query("COMMIT", []),
    rollback: () => client.query("ROLLBACK", []),
  };
}

function mysqlSession(connection: MysqlConnection): Session {
  const execute = async ({ sql, mysql = sql, values }: Statement) => (await connection.execute(mysql, values))[0];
  return {
    run: async (statement) => ((await execute(statement)) as { affectedRows: number }).affectedRows,
    firstRow: async (statement) => ((await execute(statement)) as unknown[])[0],
    async inTransaction() {
      const { serverStatus } = (await execute({ sql: "DO 0", values: [] })) as { serverStatus: number };
      return (serverStatus & (IN_TRANSACTION | AUTOCOMMIT)) !== AUTOCOMMIT;
    },
    begin: () => connection.beginTransaction(),
    commit: () => connection.commit(),
    rollback: () => connection.rollback(),
  };
}

function sqliteSession(database: SqliteConnection): Session {
  return {
    run: (statement) => runOnSqlite(database, statement),
    firstRow: ({ sql, values }) => database.prepare(sql).get(...values),
    inTransaction: () => database.inTransaction,
    begin: () => database.exec("BEGIN IMMEDIATE"),
    commit: () => database.exec("COMMIT"),
    rollback: () => database.exec("ROLLBACK"),
  };
}

function runOnSqlite(database: SqliteConnection, { sql, values }: Statement): number {
  return database.prepare(sql).run(...values).changes;
}
