// The race's own connections to the database and to Redis.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <fmt/core.h>

#include "app/race/settings.hpp"
#include "redis/client.hpp"
#include "sql/connection.hpp"

namespace hotrow::race {

// A connection as an application uses one: a statement for each round trip. In a statement, `@product` is the
// scratch table of that name. It connects on first use, blocks, and throws sql::Failure.
class Session {
 public:
  explicit Session(const Settings& settings) : settings_(settings) {}

  // READ COMMITTED. BEGIN travels with the next statement; on SQLite it takes the one write lock.
  void begin() { connection().begin({.lock_wait = request_timeout, .idle = 2 * request_timeout}); }
  void commit() { connection().commit(); }
  void rollback() { connection().rollback(); }

  // Returns how many rows it matched.
  template <class... Values>
  std::int64_t run(fmt::format_string<Values...> statement, Values&&... values) {
    return send(fmt::format(statement, std::forward<Values>(values)...), {});
  }
  // The first columns of a query's one row.
  template <std::size_t columns, class... Values>
  std::array<std::int64_t, columns> row(fmt::format_string<Values...> query, Values&&... values) {
    std::array<std::int64_t, columns> numbers{};
    send(fmt::format(query, std::forward<Values>(values)...), [&](sql::Row cells) {
      for (std::size_t i = 0; i < columns; ++i) numbers[i] = cells.integer(i);
    });
    return numbers;
  }
  // The first column of a query's one row.
  template <class... Values>
  std::int64_t number(fmt::format_string<Values...> query, Values&&... values) {
    return row<1>(query, std::forward<Values>(values)...)[0];
  }

  // What ends a SELECT that locks its row.
  std::string for_update() { return connection().dialect().lock(sql::Lock::wait); }
  // `definition` is like "@post (id BIGINT)".
  void create_table(std::string_view definition);
  // All that have the prefix.
  void drop_tables();

 private:
  sql::Connection& connection();
  std::int64_t send(std::string statement, sql::OnRow on_row);

  const Settings& settings_;
  std::unique_ptr<sql::Connection> connection_;
};

// Redis as an application uses it: one pipelined connection, which a process's workers share.
class Cache {
 public:
  explicit Cache(const Settings& settings) : client_(loop_, settings.redis_config(), {}) {}
  ~Cache();

  // The Redis key for `name` of a row, under the race's prefix.
  std::string key(std::string_view name, std::int64_t row) const;
  // Blocks, and throws Exception.
  redis::Reply send(const redis::Command& command);
  // `listener` runs on this object's loop, until the Subscription is destroyed.
  redis::Subscription subscribe(const std::string& channel, redis::Listener listener);
  // All that have the prefix.
  void remove_keys();

 private:
  Loop loop_;
  redis::Client client_;
};

}  // namespace hotrow::race
