#include "sql/parameters.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>
#include <variant>

#include <fmt/core.h>

#include "base/text.hpp"

namespace hotrow::sql {
namespace {

// The functions below read PostgreSQL's syntax, and give the length of what `text` starts with.

bool is_word_byte(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$' || c >= 0x80; }

std::size_t length_through(std::string_view text, std::string_view end, std::size_t from) {
  const std::size_t at = text.find(end, from);
  if (at == std::string_view::npos) refuse_statement("has a quote or a comment that does not end");
  return at + end.size();
}

// 0 if it is no comment. Block comments nest.
std::size_t comment_length(std::string_view text) {
  if (text.starts_with("--")) return std::min(text.find_first_of("\r\n"), text.size());
  if (!text.starts_with("/*")) return 0;
  std::size_t end = 2;
  for (int depth = 1; depth > 0; end += 2) {
    const std::size_t close = length_through(text, "*/", end) - 2;
    end = std::min(text.find("/*", end), close);
    depth += end == close ? -1 : 1;
  }
  return end;
}

// Of E'...', in which a backslash escapes.
std::size_t escape_string_length(std::string_view text) {
  for (std::size_t at = 2; at < text.size(); ++at) {
    if (text[at] == '\\' || text.substr(at).starts_with("''")) {
      ++at;
    } else if (text[at] == '\'') {
      return at + 1;
    }
  }
  refuse_statement("has a quote or a comment that does not end");
}

std::size_t token_length(std::string_view text) {
  if (const std::size_t length = comment_length(text)) return length;
  if (text[0] == '\'' || text[0] == '"') return length_through(text, text.substr(0, 1), 1);
  if (text.starts_with("E'") || text.starts_with("e'")) return escape_string_length(text);
  if (text.starts_with("??")) return 2;
  const auto word = text.substr(0, std::ranges::find_if_not(text, is_word_byte) - text.begin());
  const std::size_t tag_end = word.starts_with('$') ? word.find('$', 1) : std::string_view::npos;
  if (tag_end != std::string_view::npos)
    return length_through(text, word.substr(0, tag_end + 1), tag_end + 1);
  return std::max<std::size_t>(word.size(), 1);
}

}  // namespace

void refuse_statement(std::string_view problem) {
  throw Exception(Code::invalid_request, fmt::format("the statement {}", problem));
}

void require_valid(std::string_view statement, std::span<const Parameter> parameters) {
  if (auto error = check_text("the statement", statement, statement.size()))
    throw Exception(*std::move(error));
  for (const Parameter& parameter : parameters) {
    if (const auto* text = std::get_if<std::string_view>(&parameter.value)) {
      if (auto error = check_text("a parameter", *text, text->size())) throw Exception(*std::move(error));
    }
    const auto* number = std::get_if<double>(&parameter.value);
    if (number && !std::isfinite(*number)) refuse_statement("has a parameter that is not a finite number");
  }
}

void require_parameter_count(std::size_t placeholders, std::size_t parameters) {
  if (placeholders != parameters)
    refuse_statement(fmt::format("has {} question marks for {} parameters", placeholders, parameters));
}

std::string decimal_text(double number) {
  std::string digits = fmt::format("{}", number);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return digits;
}

std::string number_placeholders(std::string_view statement, std::size_t parameters) {
  std::string numbered;
  std::size_t placeholders = 0;
  bool has_begun = false;
  bool has_ended = false;
  while (!statement.empty()) {
    const std::string_view token = statement.substr(0, token_length(statement));
    statement.remove_prefix(token.size());
    const bool is_blank =
        std::isspace(static_cast<unsigned char>(token[0])) != 0 || comment_length(token) > 0;
    if (has_ended && !is_blank) refuse_statement("must be only one");
    has_ended = has_ended || token == ";";
    if (has_ended) continue;
    has_begun = has_begun || !is_blank;
    if (token == "?") {
      numbered +=
          fmt::format(" ${} ", ++placeholders);  // the spaces keep it apart from a word, as in `LIMIT?`
    } else {
      numbered += token == "??" ? "?" : token;
    }
  }
  if (!has_begun) refuse_statement("is empty");
  require_parameter_count(placeholders, parameters);
  return numbered;
}

}  // namespace hotrow::sql
