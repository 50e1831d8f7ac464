#include "sql/lock_waits.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace hotrow::sql {
namespace {

// Others that wait for the same row block the session too, so each query looks for the head of the queue.
constexpr auto postgres_lock_holder =
    "WITH RECURSIVE chain(pid) AS (SELECT unnest(pg_blocking_pids({})) "
    "UNION SELECT unnest(pg_blocking_pids(pid)) FROM chain) "
    "SELECT pid FROM chain ORDER BY cardinality(pg_blocking_pids(pid)) LIMIT 1";
constexpr auto mariadb_lock_holder =
    "SELECT b.trx_mysql_thread_id FROM information_schema.INNODB_LOCK_WAITS w "
    "JOIN information_schema.INNODB_TRX r ON r.trx_id = w.requesting_trx_id "
    "JOIN information_schema.INNODB_TRX b ON b.trx_id = w.blocking_trx_id "
    "WHERE r.trx_mysql_thread_id = {} AND b.trx_rows_locked > 0 "
    "ORDER BY b.trx_wait_started IS NOT NULL, b.trx_started LIMIT 1";
constexpr auto mysql_lock_holder =
    "SELECT b.PROCESSLIST_ID FROM performance_schema.data_lock_waits w "
    "JOIN performance_schema.threads r ON r.THREAD_ID = w.REQUESTING_THREAD_ID "
    "JOIN performance_schema.threads b ON b.THREAD_ID = w.BLOCKING_THREAD_ID "
    "WHERE r.PROCESSLIST_ID = {} ORDER BY w.BLOCKING_ENGINE_TRANSACTION_ID LIMIT 1";

std::string set_lock_wait(const Dialect& dialect, std::chrono::seconds limit) {
  if (dialect.engine() == Engine::postgres)
    return fmt::format("SET LOCAL lock_timeout = '{}s'", limit.count());
  return fmt::format("SET innodb_lock_wait_timeout = {}", limit.count());
}

std::string select_text(Connection& connection, std::string select) {
  std::string text;
  connection.run(std::move(select), [&](Row row) { text = row.text(0); });
  return text;
}

}  // namespace

bool wait_for_row(Connection& connection, std::string select, std::chrono::seconds limit) {
  bool is_found = false;
  Pipeline pipeline;
  pipeline.add(set_lock_wait(connection.dialect(), std::max(limit, std::chrono::seconds(1))))
      .add(std::move(select), [&](Row) { is_found = true; })
      .add(set_lock_wait(connection.dialect(), Timeouts().lock_wait));
  connection.run(std::move(pipeline));
  return is_found;
}

std::int64_t session_id(Connection& connection) {
  const bool is_postgres = connection.dialect().engine() == Engine::postgres;
  std::int64_t id = 0;
  connection.run(is_postgres ? "SELECT pg_backend_pid()" : "SELECT CONNECTION_ID()",
                 [&](Row row) { id = row.integer(0); });
  return id;
}

std::string describe_lock_holder(Connection& connection, std::int64_t session) {
  if (connection.dialect().engine() == Engine::postgres) {
    const std::string pid = select_text(connection, fmt::format(postgres_lock_holder, session));
    return pid.empty() ? "" : "the transaction of backend process " + pid;
  }
  const bool is_mariadb = select_text(connection, "SELECT VERSION()").find("MariaDB") != std::string::npos;
  try {
    const std::string id = select_text(connection, is_mariadb ? fmt::format(mariadb_lock_holder, session)
                                                              : fmt::format(mysql_lock_holder, session));
    return id.empty() ? "" : "the transaction of connection " + id;
  } catch (const Failure& failure) {
    if (failure.kind() != Failure::Kind::invalid) throw;
    return fmt::format("another transaction (to learn which, grant hotrow {})",
                       is_mariadb ? "PROCESS" : "SELECT on performance_schema");
  }
}

}  // namespace hotrow::sql
