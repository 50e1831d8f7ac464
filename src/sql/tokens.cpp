#include "sql/tokens.hpp"

#include <algorithm>
#include <cctype>

#include "sql/parameters.hpp"

namespace hotrow::sql {
namespace {

// The functions below give the length of what `text` starts with, or 0 if it starts otherwise.

bool is_word_byte(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$' || c >= 0x80; }

std::size_t length_through(std::string_view text, std::string_view end, std::size_t from) {
  const std::size_t at = text.find(end, from);
  if (at == std::string_view::npos) refuse_statement("has a quote or a comment that does not end");
  return at + end.size();
}

// On MySQL, two dashes start a comment only before white space. On PostgreSQL, block comments nest.
std::size_t comment_length(std::string_view text, Engine engine) {
  const bool is_mysql = engine == Engine::mysql;
  const bool has_dashes =
      text.starts_with("--") && (!is_mysql || text.size() == 2 || static_cast<unsigned char>(text[2]) <= ' ');
  if (has_dashes || (is_mysql && text.starts_with('#')))
    return std::min(text.find_first_of("\r\n"), text.size());
  if (!text.starts_with("/*")) return 0;
  if (engine != Engine::postgres) return length_through(text, "*/", 2);
  std::size_t end = 2;
  for (int depth = 1; depth > 0; end += 2) {
    const std::size_t close = length_through(text, "*/", end) - 2;
    end = std::min(text.find("/*", end), close);
    depth += end == close ? -1 : 1;
  }
  return end;
}

// Of a string in which a backslash escapes, and whose opening quote is at `start`.
std::size_t escape_string_length(std::string_view text, std::size_t start) {
  const char quote = text[start];
  for (std::size_t at = start + 1; at < text.size(); ++at) {
    if (text[at] == '\\' || (text[at] == quote && text.substr(at + 1).starts_with(quote))) {
      ++at;
    } else if (text[at] == quote) {
      return at + 1;
    }
  }
  refuse_statement("has a quote or a comment that does not end");
}

std::size_t word_length(std::string_view text) {
  return std::ranges::find_if_not(text, is_word_byte) - text.begin();
}

std::size_t quote_length(std::string_view text, Engine engine) {
  if (text[0] == '\'' || text[0] == '"')
    return engine == Engine::mysql ? escape_string_length(text, 0)
                                   : length_through(text, text.substr(0, 1), 1);
  if (engine == Engine::sqlite && text[0] == '[') return length_through(text, "]", 1);
  if (engine != Engine::postgres) return text[0] == '`' ? length_through(text, "`", 1) : 0;
  if (text.starts_with("E'") || text.starts_with("e'")) return escape_string_length(text, 1);
  const std::string_view word = text.substr(0, word_length(text));
  const std::size_t tag_end = word.starts_with('$') ? word.find('$', 1) : std::string_view::npos;
  return tag_end == std::string_view::npos ? 0
                                           : length_through(text, word.substr(0, tag_end + 1), tag_end + 1);
}

}  // namespace

std::string_view next_token(std::string_view text, Engine engine) {
  if (const std::size_t length = comment_length(text, engine)) return text.substr(0, length);
  if (const std::size_t length = quote_length(text, engine)) return text.substr(0, length);
  if (engine == Engine::postgres && text.starts_with("??")) return text.substr(0, 2);
  return text.substr(0, std::max<std::size_t>(word_length(text), 1));
}

bool is_blank(std::string_view token, Engine engine) {
  return std::isspace(static_cast<unsigned char>(token.front())) != 0 || comment_length(token, engine) > 0;
}

bool is_word(std::string_view token) {
  return word_length(token) > 0 && std::isdigit(static_cast<unsigned char>(token.front())) == 0;
}

}  // namespace hotrow::sql
