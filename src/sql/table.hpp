#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/setting.hpp"
#include "sql/column.hpp"
#include "sql/connection.hpp"

namespace hotrow::sql {

// A unique index and its columns.
struct UniqueKey {
  bool operator==(const UniqueKey&) const = default;

  std::string index;
  std::vector<std::string> columns;
};

// A user's table, as the database describes it.
struct Table {
  bool operator==(const Table&) const = default;

  // The exact name, or else the only one that differs in case.
  const Column* find(std::string_view column) const;
  // These refuse `setting`, with the fix, unless there is such a column.
  const Column& column(const Setting& setting, std::string_view column) const;
  const Column& number_column(const Setting& setting, std::string_view column) const;
  const Column& time_column(const Setting& setting, std::string_view column) const;

  std::string configured_name;  // as describe() was given it
  std::string
      identity;  // the same however it is spelled: the name, after its schema unless that is the default
  std::string schema;
  std::string name;
  std::string quoted;
  std::vector<Column> columns;
  std::vector<UniqueKey> unique_keys;   // the primary key first
  std::vector<UniqueKey> partial_keys;  // unique among the rows that meet some condition
  bool transactional = true;
  bool has_triggers = false;   // never on MySQL, which hides them from most users
  bool without_rowid = false;  // SQLite only
  bool unlogged = false;       // PostgreSQL only
};

// The tables that can be named without a schema.
std::vector<std::string> list_tables(Connection& connection);

// `name` may start with a schema and a dot.
std::optional<Table> describe(Connection& connection, const std::string& name);

// Refuses `setting`, with the fix, unless the table exists and has transactions.
Table require_table(Connection& connection, const Setting& setting, const std::string& name);

// Refuses `setting` unless an UPDATE can set the column, and store a count in it exactly.
void require_writable(const Setting& setting, const Column& column);

// Refuses `setting` unless the database accepts `condition` as a WHERE clause of this table.
// Returns an expression that is 1 for the rows that meet it, and 0 for the others.
std::string require_condition(Connection& connection, const Setting& setting, const Table& table,
                              const std::string& condition);

// Gives the columns of an SQLite table the form of the times that they store, since SQLite's types tell none.
// A column that has none gets the form of most columns of its declared type in the database. It looks at
// the first rows only, which seldom change their form. Throws Failure.
void sample_time_forms(Connection& connection, Table& table);

enum class Access { read, update, remove };

// For PostgreSQL: the condition that row-level security may hide some of the table's rows from this role. It
// is false where a policy plainly shows the role every row.
std::string may_hide_rows(const Dialect& dialect, const Table& table, Access access);

}  // namespace hotrow::sql
