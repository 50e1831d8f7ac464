// Cuts a user's SQL into the pieces that hotrow must tell apart. It knows no grammar.
#pragma once

#include <string_view>

#include "sql/dialect.hpp"

namespace hotrow::sql {

// What `text`, which is not empty, starts with: a comment, something quoted, a word, or else one character.
// Throws an `invalid_request` Exception for a quote or a comment that does not end.
std::string_view next_token(std::string_view text, Engine engine);

// Whether a token is white space or a comment.
bool is_blank(std::string_view token, Engine engine);
// Whether a token is a name or a keyword without quotes.
bool is_word(std::string_view token);

}  // namespace hotrow::sql
