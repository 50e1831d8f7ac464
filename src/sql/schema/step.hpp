// The migration steps as statements, without I/O. Step N is the files formatN_*.sql beside this one, in the
// order of their names. A released step never changes.
#pragma once

#include <string>
#include <vector>

#include "sql/dialect.hpp"

namespace hotrow::sql {

// One statement of a step. Running it again, where `is_done` is false, does no harm.
struct StepStatement {
  std::string comment;  // whole lines that start with "--"
  std::string text;
  std::string is_done;  // a condition in SQL; empty if the statement may always run
};

// The statements that turn format `number` - 1 into format `number`.
std::vector<StepStatement> migration_step(const Dialect& dialect, int number);

// The statement in a form that asks `is_done` by itself. SQLite has no such form.
std::string with_guard(const Dialect& dialect, const StepStatement& statement);

// The tables that the steps create.
std::vector<std::string> own_tables(const Dialect& dialect);

}  // namespace hotrow::sql
