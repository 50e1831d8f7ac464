#include "app/race/session.hpp"

#include <tuple>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "app/race/embedded.hpp"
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

Cache::~Cache() {
  std::ignore = client_.close().get();
  loop_.stop();
}

std::string Cache::key(std::string_view name, std::int64_t row) const {
  return fmt::format("{}{}:{}", client_.prefix(), name, row);
}

redis::Reply Cache::send(const redis::Command& command) {
  return client_.send(command, Clock::now() + request_timeout).get().value();
}

redis::Subscription Cache::subscribe(const std::string& channel, redis::Listener listener) {
  return client_.subscribe({.names = {channel}}, std::move(listener));
}

void Cache::remove_keys() {
  static const redis::Script sweep(embedded::sweep_lua);
  std::string cursor = "0";
  do {
    cursor = send(redis::Command(sweep).key(client_.prefix()).arg(cursor)).text;
  } while (cursor != "0");
}

}  // namespace hotrow::race
