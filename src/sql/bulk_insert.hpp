#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sql/connection.hpp"

namespace hotrow::sql {

// As Insert, for a batch's rows in one of our own tables, whose columns are text or integers.
//
// A database spends a third of such an INSERT on parsing it. So a column that has one value in all rows is
// written once, and PostgreSQL gets each other column as an array.
class BulkInsert {
 public:
  using Cell = std::variant<std::string_view, std::int64_t>;

  // `into` is like "hotrow_event (source, body)", and `ending` like Dialect::on_conflict().
  BulkInsert(const Dialect& dialect, std::string into, std::string ending = {})
      : dialect_(dialect), into_(std::move(into)), ending_(std::move(ending)) {}

  void row(std::initializer_list<Cell> cells);
  // Adds nothing if there are no rows.
  void add_to(Pipeline& pipeline);

 private:
  struct Column {
    std::string_view literal(std::size_t row) const;

    std::string literals;           // separated by commas
    std::vector<std::size_t> ends;  // of each of those
    std::size_t longest = 0;
    bool varies = false;
  };

  std::size_t row_count() const { return columns_.front().ends.size(); }
  std::size_t bytes() const;
  void end_statement();
  bool suits_derived_table() const;
  std::string as_values() const;
  std::string as_arrays() const;
  std::string as_derived_table() const;

  const Dialect& dialect_;
  const std::string into_;
  const std::string ending_;
  std::vector<Column> columns_;  // of the rows that have no statement yet
  std::vector<std::string> statements_;
};

}  // namespace hotrow::sql
