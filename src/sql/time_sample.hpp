#pragma once

#include "sql/table.hpp"

namespace hotrow::sql {

// Gives the columns of an SQLite table the form of the times that they store, since SQLite's types tell none.
// A column that has none gets the form of most columns of its declared type in the database. It looks at
// the first rows only, which seldom change their form. Throws Failure.
void sample_time_forms(Connection& connection, Table& table);

}  // namespace hotrow::sql
