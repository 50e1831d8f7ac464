#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "hotrow/config.hpp"

namespace hotrow::sql {

enum class Engine { sqlite, mysql, postgres };

// Of values in one IN. From 1,000 on, MariaDB plans it as a join.
inline constexpr std::size_t longest_list = 990;
// An INSERT takes no more rows once it is this long, so that it fits in a packet.
inline constexpr std::size_t statement_bytes = 1U << 20;

enum class Lock {
  none,
  wait,  // for up to the transaction's Timeouts
  skip,  // rows that someone else has locked are left out
};

// The small differences between the databases' SQL. Every user's name or value goes through name() or text().
class Dialect {
 public:
  explicit Dialect(Engine engine, std::string table_prefix = default_table_prefix,
                   std::string own_schema = {}, bool has_test_clock = false)
      : engine_(engine),
        table_prefix_(std::move(table_prefix)),
        own_schema_(std::move(own_schema)),
        has_test_clock_(has_test_clock) {}

  Engine engine() const { return engine_; }
  const std::string& table_prefix() const { return table_prefix_; }
  // The schema of our own tables, or empty for the default one.
  const std::string& own_schema() const { return own_schema_; }

  // The name of one of our own tables, which needs no quotes: own("event") is hotrow_event.
  std::string own(std::string_view table) const;
  // A quoted identifier.
  std::string name(std::string_view identifier) const;
  // A string literal, of UTF-8 without NUL.
  std::string text(std::string_view value) const;
  void append_text(std::string& out, std::string_view value) const;
  // "'a', 'b'", for IN.
  std::string texts(std::span<const std::string> values) const;

  // The database's clock, in milliseconds since the Unix epoch.
  std::string_view server_ms() const;
  // hotrow's time. It is the database's, unless a test has moved it on.
  std::string now_ms() const;
  // What ends a SELECT that locks its rows. SQLite has one writer, who locks them all.
  std::string lock(Lock how) const;
  // What ends an INSERT so that a row whose `key` exists has these columns overwritten instead; with no
  // columns it is left as it is. Both lists are like "pool, id".
  std::string on_conflict(std::string_view key, std::string_view overwritten) const;

 private:
  Engine engine_;
  std::string table_prefix_;
  std::string own_schema_;
  bool has_test_clock_;
};

}  // namespace hotrow::sql
