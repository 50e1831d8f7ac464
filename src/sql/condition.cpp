#include "sql/condition.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include <boost/algorithm/string/case_conv.hpp>

namespace hotrow::sql {
namespace {

// The words that may stand before a bracket without reading anything.
constexpr auto harmless_words = std::to_array<std::string_view>(
    {"and",   "or",     "not",   "in",   "any",      "all",  "between",  "when",     "then",
     "else",  "like",   "abs",   "cast", "coalesce", "date", "datetime", "greatest", "ifnull",
     "least", "length", "lower", "now",  "nullif",   "trim", "upper"});

bool is_in_name(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; }

std::string in_lower_case(std::string_view text) {
  return boost::to_lower_copy(std::string(text), std::locale::classic());
}

bool is_function_call(std::string_view before_bracket) {
  const std::string_view text = before_bracket.substr(0, before_bracket.find_last_not_of(" \t\r\n\"`") + 1);
  const auto start = std::ranges::find_if_not(text.rbegin(), text.rend(), is_in_name).base();
  const std::string_view word(start, text.end());
  return !word.empty() && std::ranges::count(harmless_words, word) == 0;
}

}  // namespace

bool mentions(std::string_view condition, std::string_view name) {
  const std::string text = ' ' + in_lower_case(condition) + "  ";
  const std::string word = in_lower_case(name);
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    const bool is_qualifier = text[text.find_first_not_of("\"`]", end)] == '.';
    if (!is_in_name(text[at - 1]) && !is_in_name(text[end]) && !is_qualifier) return true;
  }
  return false;
}

bool may_read_other_rows(std::string_view condition) {
  const std::string text = in_lower_case(condition);
  for (std::size_t at = text.find('('); at != std::string::npos; at = text.find('(', at + 1)) {
    if (is_function_call(std::string_view(text).substr(0, at))) return true;
  }
  return mentions(text, "select") || mentions(text, "table");
}

}  // namespace hotrow::sql
