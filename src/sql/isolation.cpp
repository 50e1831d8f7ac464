#include "sql/isolation.hpp"

namespace hotrow::sql {
namespace {

Pipeline snapshot_opening(Engine engine) {
  Pipeline pipeline;
  switch (engine) {
    case Engine::sqlite: return pipeline.add("BEGIN");
    case Engine::mysql: return pipeline.add("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ").add("BEGIN");
    case Engine::postgres: return pipeline.add("BEGIN ISOLATION LEVEL REPEATABLE READ");
  }
  return pipeline;
}

}  // namespace

void run_in_snapshot(Connection& connection, Pipeline reads) try {
  Pipeline pipeline = snapshot_opening(connection.dialect().engine());
  for (Statement& read : reads.statements) pipeline.statements.push_back(std::move(read));
  connection.run(std::move(pipeline.add("COMMIT")));
} catch (const Failure& failure) {
  if (failure.kind() != Failure::Kind::lost) connection.run("ROLLBACK");
  throw;
}

Pipeline without_waiting(const Dialect& dialect, Pipeline pipeline, LockKind kind) {
  auto& statements = pipeline.statements;
  if (dialect.engine() == Engine::postgres && !statements.empty()) {
    statements.insert(statements.begin(), {.text = "SET LOCAL lock_timeout = '10ms'"});
  } else if (dialect.engine() == Engine::mysql) {
    // Only MariaDB reads these comments.
    for (Statement& statement : statements) {
      statement.text.insert(0, kind == LockKind::row
                                   ? "/*M! SET STATEMENT innodb_lock_wait_timeout = 0 FOR */ "
                                   : "/*M! SET STATEMENT lock_wait_timeout = 0 FOR */ ");
    }
  }
  return pipeline;
}

// Each does no harm within a transaction. SQLite waits for its write lock only if the first statement writes.
void stay_in_transaction(Connection& connection) {
  const Dialect& dialect = connection.dialect();
  switch (dialect.engine()) {
    case Engine::sqlite:
      return connection.run("SAVEPOINT hotrow; DELETE FROM " + dialect.own("schema") + " WHERE 0");
    case Engine::mysql: return connection.run("SET autocommit = 0");
    case Engine::postgres: return connection.run("BEGIN");
  }
}

bool reset_session(Connection& connection) try {
  if (connection.dialect().engine() != Engine::postgres) return false;
  connection.run("DISCARD ALL");
  return true;
} catch (const Failure&) {
  return false;
}

}  // namespace hotrow::sql
