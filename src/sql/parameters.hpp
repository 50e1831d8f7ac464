#pragma once

#include <span>
#include <string>
#include <string_view>

#include "hotrow/transaction.hpp"
#include "sql/dialect.hpp"

namespace hotrow::sql {

// A user's statement with a literal in place of each `?` that is not in quotes or a comment, and `?` in place
// of `??`. Throws `invalid_request` unless it is one whole statement that has a `?` for each parameter.
std::string bind(const Dialect& dialect, std::string_view statement, std::span<const Parameter> parameters);

}  // namespace hotrow::sql
