// What a user's SQL condition may read, as far as its words tell. Both tests err towards yes, which costs
// only speed.
#pragma once

#include <string_view>

namespace hotrow::sql {

// Whether it has this name of a column or a table, other than before a dot.
bool mentions(std::string_view condition, std::string_view name);

// Whether it has a subquery, or calls a function that is not a well-known pure one.
bool may_read_other_rows(std::string_view condition);

}  // namespace hotrow::sql
