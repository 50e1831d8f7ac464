#include "app/race/session.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "sql/driver/driver.hpp"
#include "sql/table.hpp"

namespace hotrow::race {

void Session::create_table(std::string_view definition) {
  const bool mysql = connection().dialect().engine() == sql::Engine::mysql;
  run("CREATE TABLE {}{}", definition, mysql ? " ENGINE = InnoDB" : "");
}

void Session::drop_tables() {
  for (const std::string& table : sql::list_tables(connection())) {
    if (table.starts_with(settings_.prefix)) run("DROP TABLE {}", connection().dialect().name(table));
  }
}

sql::Connection& Session::connection() {
  if (connection_) return *connection_;
  connection_ = sql::open_connection(sql::address_of(settings_.database_config(), {}));
  // On SQLite and MySQL, a transaction's timeouts then apply to statements that commit by themselves.
  begin();
  commit();
  return *connection_;
}

std::int64_t Session::send(std::string statement, sql::OnRow on_row) {
  boost::replace_all(statement, "@", settings_.prefix);
  connection().run(std::move(statement), std::move(on_row));
  return connection().affected_rows();
}

}  // namespace hotrow::race
