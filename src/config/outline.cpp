#include "config/outline.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace hotrow::config {
namespace {

constexpr int most_name_parts = 64;
constexpr int most_values = 100'000;

// `text` starts with a quote. A string on several lines may end with one or two quotes of its own.
std::size_t string_length(std::string_view text) {
  const char quote = text.front();
  const std::string triple(3, quote);
  const std::string_view delimiter = text.substr(0, text.starts_with(triple) ? 3 : 1);
  for (std::size_t at = delimiter.size(); at < text.size(); ++at) {
    if (quote == '"' && text[at] == '\\') {
      ++at;
    } else if (text.substr(at).starts_with(delimiter)) {
      return delimiter.size() == 1 ? at + 1 : std::min(text.find_first_not_of(quote, at), text.size());
    }
  }
  return text.size();
}

// Of the string, the comment or the other character that `text` starts with.
std::size_t token_length(std::string_view text) {
  if (text.front() == '"' || text.front() == '\'') return string_length(text);
  return text.front() == '#' ? std::min(text.find('\n'), text.size()) : 1;
}

}  // namespace

std::optional<Excess> find_excess(std::string_view text) {
  int parts = 1;
  int values = 0;
  for (std::size_t at = 0; at < text.size(); at += token_length(text.substr(at))) {
    const auto is_one_of = [&](std::string_view marks) { return marks.find(text[at]) != marks.npos; };
    const auto excess = [&](std::string problem) {
      return Excess{1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, at), '\n')),
                    std::move(problem)};
    };
    if (is_one_of("=,\n")) parts = 1;
    if (is_one_of(".") && ++parts > most_name_parts)
      return excess(fmt::format("a name has more than {} dotted parts; shorten it", most_name_parts));
    if (is_one_of(".=,[") && ++values > most_values)
      return excess(
          fmt::format("the file has more than about {} tables and values; remove some", most_values));
  }
  return std::nullopt;
}

}  // namespace hotrow::config
