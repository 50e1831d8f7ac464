#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/key.hpp"
#include "sql/table.hpp"

namespace hotrow::sql {

// The condition that `column` equals the expression `given`, by the column's own rules and so through its
// index.
std::string column_equals(const Dialect& dialect, const Column& column, const std::string& given);

// Some columns of a user's table whose values name a row, and their RowKeys.
class KeyColumns {
 public:
  // Refuses `setting` unless every column exists, and has a type that a key can have.
  KeyColumns(const Dialect& dialect, const Table& table, const Setting& setting,
             const std::vector<std::string>& names);

  // The table's primary key, or else its first unique key that is never NULL. None if it has no usable one.
  static std::optional<KeyColumns> primary_key(const Dialect& dialect, const Table& table);

  const std::vector<Column>& columns() const { return columns_; }
  const KeyShape& shape() const { return shape_; }
  // As "store, sku".
  std::string names() const;
  // Whether the column with exactly this name is part of the key.
  bool contains(const std::string& name) const;

  // The expressions to select, for read().
  const std::string& selected() const { return selected_; }
  // Makes the key from a row that starts with the selected() expressions.
  RowKey read(Row row) const;
  // Whether a key that read() gave is sure to find its row again. Bytes need not be a uuid, and SQLite keeps
  // a uuid as it was spelled.
  bool is_exact(const RowKey& key) const;

  // A literal for each column. None for a key that no row can have.
  std::optional<std::vector<std::string>> literals(const RowKey& key) const;
  // The condition that the columns equal these expressions.
  std::string match(const std::vector<std::string>& values) const;

 private:
  Dialect dialect_;
  std::vector<Column> columns_;
  KeyShape shape_;
  std::string selected_;
};

}  // namespace hotrow::sql
