#pragma once

#include <span>
#include <string>
#include <unordered_map>

#include "sql/table.hpp"

namespace hotrow::sql {

// Which texts a column of the user's takes for the same value: "042" and "42" in an integer, or "Kim" and
// "kim" under most of MySQL's collations. Each text gets a key that exactly its equals share.
class TextEquality {
 public:
  using Keys = std::unordered_map<std::string, std::string>;

  // Blocks, and throws Failure.
  TextEquality(Connection& connection, const Table& table, Column column);

  // Differs between columns that give different keys.
  std::string rule() const;

  // `keys` has a key for each text once the trip has run, and must outlive it. A key has up to 255 bytes.
  void select_keys(Pipeline& pipeline, std::span<const std::string> texts, Keys& keys) const;

  // Throws a rejection for a text that the column would store only as something else, as " 42" in an integer.
  void require_fit(const std::string& text) const;

 private:
  std::string key_without_asking(const std::string& text) const;

  Dialect dialect_;
  Column column_;
  std::string expression_;  // of the key of `asked_text`; empty where the database need not be asked
};

}  // namespace hotrow::sql
