#pragma once

#include <span>
#include <string>
#include <string_view>

namespace hotrow::sql {

enum class Engine { sqlite, mysql, postgres };

enum class Lock {
  none,
  wait,  // for up to the transaction's Patience
  skip,  // rows that someone else has locked are left out
};

// The small differences between the databases' SQL. Every user's name or value goes through name() or text().
class Dialect {
 public:
  explicit constexpr Dialect(Engine engine) : engine_(engine) {}

  Engine engine() const { return engine_; }

  // A quoted identifier.
  std::string name(std::string_view identifier) const;
  // A string literal, of UTF-8 without NUL.
  std::string text(std::string_view value) const;
  // "'a', 'b'", for IN.
  std::string texts(std::span<const std::string> values) const;

  // The database's clock, in milliseconds since the Unix epoch.
  std::string_view now_ms() const;
  // What ends a SELECT that locks its rows. SQLite has one writer, who holds them all.
  std::string lock(Lock how) const;
  // What ends an INSERT so that a row whose `key` exists has these columns overwritten instead; with no
  // columns it is left as it is. Both lists are like "pool, id".
  std::string on_conflict(std::string_view key, std::string_view overwritten) const;

 private:
  Engine engine_;
};

}  // namespace hotrow::sql
