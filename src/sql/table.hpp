#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/setting.hpp"
#include "sql/column.hpp"
#include "sql/connection.hpp"

namespace hotrow::sql {

struct UniqueKey {
  std::string index;
  std::vector<std::string> columns;
};

// A user's table, as the database describes it.
struct Table {
  // The exact name, or else the only one that differs in case.
  const Column* find(std::string_view column) const;
  // These refuse `setting`, with the mend, unless there is such a column.
  const Column& column(const Setting& setting, std::string_view column) const;
  const Column& number_column(const Setting& setting, std::string_view column) const;
  const Column& time_column(const Setting& setting, std::string_view column) const;

  std::string name;
  std::string quoted;
  std::vector<Column> columns;
  std::vector<UniqueKey> unique_keys;  // the primary key first
  bool transactional = true;
};

// The tables that can be named without a schema.
std::vector<std::string> list_tables(Connection& connection);

// `name` may start with a schema and a dot.
std::optional<Table> describe(Connection& connection, const std::string& name);

// Refuses `setting`, with the mend, unless the table exists and has transactions.
Table require_table(Connection& connection, const Setting& setting, const std::string& name);

}  // namespace hotrow::sql
