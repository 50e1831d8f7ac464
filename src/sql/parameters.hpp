// What all drivers ask of a user's statement and its parameters. Everything here throws `invalid_request`.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "hotrow/transaction.hpp"

namespace hotrow::sql {

// `problem` completes "the statement ...".
[[noreturn]] void refuse_statement(std::string_view problem);

// Text must be UTF-8 without NUL, and numbers must be finite.
void require_valid(std::string_view statement, std::span<const Parameter> parameters);
// Refuses the statement unless the two numbers are equal.
void require_parameter_count(std::size_t placeholders, std::size_t parameters);

// The shortest text that reads back as `number`. It has a point or an exponent, so `1 / ?` is no division of
// integers.
std::string decimal_text(double number);

// For PostgreSQL, which has only numbered placeholders and uses `?` in operators: outside quotes and
// comments, the marks become $1, $2 and so on, and `??` becomes `?`. It must be one whole statement.
std::string number_placeholders(std::string_view statement, std::size_t parameters);

}  // namespace hotrow::sql
