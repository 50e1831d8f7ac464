#include "config/document.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>
#include <optional>
#include <sstream>

#include <fmt/core.h>
#include <toml++/toml.h>

#include "base/setting.hpp"

namespace hotrow::config {
namespace {

constexpr std::size_t largest_file = 4U << 20;
// Every setting keeps its whole dotted name, so a long one is paid for by each setting below it.
constexpr std::size_t longest_name = 1024;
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

struct Excess {
  std::size_t line = 0;
  std::string problem;  // with its fix
};

// toml++ recurses for each part of a dotted name, and takes hundreds of bytes for each value, with no limit
// on either. This finds TOML that has too many, by counting the punctuation outside strings and comments.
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

std::string read_file(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string text;
  for (std::array<char, 4096> piece{}; stream && text.size() <= largest_file;) {
    stream.read(piece.data(), piece.size());
    text.append(piece.data(), static_cast<std::size_t>(stream.gcount()));
  }
  const bool is_too_large = text.size() > largest_file;
  if (is_too_large || !stream.eof()) {
    const std::string cause =
        is_too_large ? fmt::format("it is larger than {} MiB", largest_file >> 20) : std::strerror(errno);
    throw Exception(Code::invalid_config,
                    fmt::format("{}: cannot be read: {}; name another file, or write one with `hotrow init`",
                                file.string(), cause));
  }
  return text;
}

// toml++ quotes the text that it stumbled on, which may be part of a secret.
std::string_view without_input(std::string_view description) {
  const bool says_expected = description.find(": expected ") != std::string_view::npos;
  description = description.substr(0, description.find(says_expected ? ", saw " : "'"));
  return description.substr(0, description.find_last_not_of(": ") + 1);
}

toml::table parse_toml(const std::filesystem::path& file) {
  const std::string text = read_file(file);
  if (const auto excess = find_excess(text))
    throw Exception(Code::invalid_config,
                    fmt::format("{}:{}: {}", file.string(), excess->line, excess->problem));
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw Exception(
        Code::invalid_config,
        fmt::format("{}:{}: this is not TOML, at column {} ({}); save the file as UTF-8, give each "
                    "setting once, and put text in \"quotes\", or in 'quotes' if it has a \\",
                    file.string(), error.source().begin.line, error.source().begin.column,
                    without_input(error.description())));
  }
}

std::string dotted_name(const std::string& table, const toml::key& key, std::map<std::string, int>& lines) {
  std::string name = table.empty() ? std::string(key.str()) : (Setting(table) / key.str()).name();
  const bool is_too_long = name.size() > longest_name;
  if (is_too_long) name = (table.empty() ? "" : table + ".") + "(long name)";
  lines.emplace(name, key.source().begin.line);
  if (is_too_long)
    Setting(name).refuse(fmt::format("its whole name is longer than {} bytes", longest_name), "shorten it");
  return name;
}

json::Value convert(const toml::node& node, const std::string& name, std::map<std::string, int>& lines) {
  if (const auto* table = node.as_table()) {
    json::Object members;
    for (const auto& [key, value] : *table) {
      const std::string dotted = dotted_name(name, key, lines);
      members.emplace(key.str(), convert(value, dotted, lines));
    }
    return members;
  }
  if (const auto* array = node.as_array()) {
    json::Array elements;
    for (const toml::node& element : *array) elements.push_back(convert(element, name, lines));
    return elements;
  }
  if (const auto* text = node.as_string()) return json::from(text->get());
  if (const auto* number = node.as_integer()) return number->get();
  if (const auto* truth = node.as_boolean()) return truth->get();
  if (const auto* real = node.as_floating_point(); real && std::isfinite(real->get())) return real->get();
  if (const auto* time = node.as_date_time(); time && time->get().offset) {
    std::ostringstream rfc3339;
    rfc3339 << time->get();
    return json::from(rfc3339.str());
  }
  Setting(name).refuse("no setting takes a bare date, a time without an offset, inf or nan",
                       "put text in quotes, and write a time like 2030-03-01T20:00:00+09:00");
}

}  // namespace

json::Value read_document(const std::filesystem::path& file, std::map<std::string, int>& lines) {
  return convert(parse_toml(file), "", lines);
}

}  // namespace hotrow::config
