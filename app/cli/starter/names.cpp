#include "app/cli/starter/names.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "base/limits.hpp"

namespace hotrow::starter {
namespace {

bool is_listed(std::string_view word, std::string_view list) {
  return fmt::format(" {} ", list).find(fmt::format(" {} ", word)) != std::string::npos;
}

}  // namespace

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  unsigned char previous = ' ';
  for (const unsigned char c : name) {
    const bool is_letter = std::isalnum(c) || c >= 0x80;
    if (!is_letter || (std::isupper(c) && std::islower(previous))) words.emplace_back();
    if (is_letter) words.back() += static_cast<char>(std::tolower(c));
    previous = c;
  }
  std::erase(words, "");
  return words;
}

bool mentions(std::string_view name, std::string_view list) {
  return std::ranges::any_of(words_of(name), [list](std::string_view word) {
    return is_listed(word, list) || (word.ends_with('s') && is_listed(word.substr(0, word.size() - 1), list));
  });
}

bool matches(std::string_view column, std::string_view table, const NamePattern& pattern) {
  std::vector<std::string> words = words_of(column);
  std::erase_if(words, [&](const std::string& word) { return mentions(word, pattern.fillers); });
  const auto is_core = [&] { return is_listed(fmt::to_string(fmt::join(words, "")), pattern.cores); };
  if (is_core()) return true;
  if (words.empty() || !mentions(table, words.front())) return false;
  words.erase(words.begin());
  return is_core();
}

std::string plain_name(std::string_view name) {
  std::vector<std::string> words = words_of(name);
  for (std::string& word : words) std::erase_if(word, [](unsigned char c) { return c >= 0x80; });
  std::erase(words, "");
  constexpr std::size_t room_for_a_number = 8;
  if (words.empty()) return "unnamed";
  return fmt::to_string(fmt::join(words, "_")).substr(0, limits::name_bytes - room_for_a_number);
}

}  // namespace hotrow::starter
