// The migration steps as statements, without I/O. Step N is the files formatN_*.sql of all features, in the
// order of their names. A released step never changes.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/dialect.hpp"

namespace hotrow::sql {

// Some or all of hotrow's own tables. Its strings are constants, and a table's name has no prefix.
struct Schema {
  using Files = std::map<std::string_view, std::string_view>;  // each file's text, by its name

  // A column that names a source, and that `hotrow rename` must therefore change.
  struct NameColumn {
    // With a kind such as "stock", the column has names such as "products". If it is empty, the column has
    // sources of every kind, as in "stock/products".
    std::string_view kind;
    std::string_view table;
    std::string_view column;
  };

  // No two features may have a file of the same name.
  void add(const Schema& other);

  Files files;
  std::vector<NameColumn> name_columns;
  std::set<std::string_view> application_tables;  // those that the manual has users name in their own SQL
};

// The files formatN_*.sql among a folder's `embedded::names` and `embedded::all`.
Schema::Files migration_files(std::span<const std::string_view> names,
                              std::span<const std::string_view> texts);

// One statement of a step. Running it again, where `is_done` is false, does no harm.
struct StepStatement {
  std::string comment;  // whole lines that start with "--"
  std::string text;
  std::string is_done;  // a condition in SQL; empty if the statement may always run
};

// The statements that turn format `number` - 1 into format `number`.
std::vector<StepStatement> migration_step(const Dialect& dialect, const Schema& schema, int number);

// The statement in a form that asks `is_done` by itself. SQLite has no such form.
std::string with_guard(const Dialect& dialect, const StepStatement& statement);

// The tables that the steps create.
std::vector<std::string> own_tables(const Dialect& dialect, const Schema& schema);

}  // namespace hotrow::sql
