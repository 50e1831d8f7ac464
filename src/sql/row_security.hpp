#pragma once

#include <string>

#include "sql/table.hpp"

namespace hotrow::sql {

enum class Access { read, remove };

// For PostgreSQL: the condition that row-level security may hide some of the table's rows from this role. It
// is false where a policy plainly shows the role every row.
std::string may_hide_rows(const Dialect& dialect, const Table& table, Access access);

}  // namespace hotrow::sql
