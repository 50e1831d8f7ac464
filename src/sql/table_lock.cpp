#include "sql/table_lock.hpp"

#include <string>
#include <utility>

#include <fmt/core.h>

namespace hotrow::sql {
namespace {

constexpr auto postgres_table_locker =
    "SELECT pid, granted FROM pg_locks WHERE relation = to_regclass({}) "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) "
    "AND mode IN ('ExclusiveLock', 'AccessExclusiveLock') ORDER BY granted DESC LIMIT 1";

// MySQL and MariaDB name the holder of a table's lock only with more rights, or with a plugin.
std::string describe_table_lock(Connection& connection, const Table& table) {
  std::string text = fmt::format("another session has locked the table {}, or waits to alter it", table.name);
  if (connection.dialect().engine() != Engine::postgres) return text;
  connection.run(fmt::format(postgres_table_locker, connection.dialect().text(table.quoted)), [&](Row row) {
    text = fmt::format("backend process {} {} the table {}", row.text(0),
                       row.truth(1) ? "has locked" : "waits to lock", table.name);
  });
  return text;
}

// The statement asks for the table's lock that a batch needs, and for no row's.
void require_unlocked(Connection& connection, const Table& table) try {
  Pipeline probe;
  probe.add(fmt::format("SELECT 1 FROM {} WHERE 1 = 0 FOR UPDATE", table.quoted), [](Row) {});
  connection.read_without_waiting(std::move(probe));
} catch (const Failure& failure) {
  if (failure.kind() != Failure::Kind::conflict) throw;
  throw Failure(failure.kind(), describe_table_lock(connection, table));
}

}  // namespace

void read_unless_locked(Connection& connection, const Table& table, const std::function<void()>& read) {
  // SQLite has no lock on a table, and a transaction there would keep the writers out.
  const bool has_table_locks = connection.dialect().engine() != Engine::sqlite;
  if (has_table_locks) {
    connection.begin();
    require_unlocked(connection, table);
  }
  if (read) read();
  if (has_table_locks) connection.commit();
}

}  // namespace hotrow::sql
