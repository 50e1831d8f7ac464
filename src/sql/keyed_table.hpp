#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/key.hpp"
#include "sql/definition.hpp"
#include "sql/table.hpp"

namespace hotrow::sql {

// Reads, locks and updates many rows of a user's table by key, each in one statement. The database does the
// matching, so its own collation decides which keys name one row.
class KeyedTable {
 public:
  // `index` is the key's place among those asked for, and `row_key` the key as the row itself has it.
  using OnMatch = std::function<void(std::size_t index, RowKey row_key, Row selected)>;

  struct Change {
    RowKey row_key;
    std::vector<std::int64_t> numbers;
    std::vector<std::optional<std::string>> texts;
  };

  // Refuses `section`'s "table" or "key", with the mend, unless the key is unique and of a usable type.
  KeyedTable(Connection& connection, const Setting& section, const std::string& table,
             const std::vector<std::string>& key);

  const Table& table() const { return table_; }
  const Dialect& dialect() const { return dialect_; }
  const std::vector<Column>& key_columns() const { return key_; }
  const KeyShape& shape() const { return shape_; }
  // The entries "table" and "key".
  Definition definition() const;

  // Selects `expressions`, such as "a, b + 1", for each key that has a row.
  void select(Trip& trip, std::span<const RowKey> keys, std::string_view expressions, Lock lock,
              OnMatch on_match) const;

  // The lowest keys of the table.
  std::vector<RowKey> first_keys(Connection& connection, std::size_t limit) const;

  // A statement that waits for one row's lock.
  std::string wait_for(const RowKey& key) const;

  // Applies `assignments`, such as "a = a + " + number(0), to each row, which must be named only once.
  // No assignment may read a column that another one writes: MySQL does not promise an order.
  void update(Trip& trip, std::span<const Change> changes, std::string_view assignments) const;
  // In assignments: a Change's own values.
  static std::string number(std::size_t index);
  std::string text(std::size_t index, const Column& target) const;

 private:
  std::optional<std::vector<std::string>> key_literals(const RowKey& key) const;
  RowKey read_key(Row row) const;

  Dialect dialect_;
  Table table_;
  std::vector<Column> key_;
  std::string joined_as_;  // the table, with whatever makes the database look rows up by their key
  std::string key_selected_;
  std::string match_;
  KeyShape shape_;
};

}  // namespace hotrow::sql
