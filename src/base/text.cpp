#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include <boost/algorithm/hex.hpp>
#include <boost/locale/utf.hpp>
#include <fmt/core.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include "base/limits.hpp"

namespace hotrow {
namespace {

bool is_utf8_without_nul(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const auto* next = text.begin(); next != text.end();) {
    const utf::code_point point = utf::utf_traits<char>::decode(next, text.end());
    if (point == 0 || point == utf::illegal || point == utf::incomplete) return false;
  }
  return true;
}

// Levenshtein's distance, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char from : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const bool same = std::tolower(from) == std::tolower(static_cast<unsigned char>(b[j - 1]));
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (same ? 0 : 1)}));
    }
  }
  return row.back();
}

}  // namespace

std::optional<Error> check_text(std::string_view field, std::string_view text, std::size_t limit) {
  if (text.size() > limit) {
    return Error(Code::invalid_request, fmt::format("{} is longer than {} bytes", field, limit));
  }
  if (!is_utf8_without_nul(text)) {
    return Error(Code::invalid_request, fmt::format("{} must be UTF-8 text without NUL", field));
  }
  return std::nullopt;
}

std::optional<Error> check_id(std::string_view field, std::string_view text) {
  if (text.empty()) return Error(Code::invalid_request, fmt::format("{} must not be empty", field));
  return check_text(field, text, limits::id_bytes);
}

std::optional<std::string> nearest(std::string_view typed, std::span<const std::string> names) {
  typed = typed.substr(0, limits::id_bytes);
  const auto distance = [&](const std::string& name) { return edit_distance(typed, name); };
  const auto best = std::ranges::min_element(names, {}, distance);
  if (best == names.end() || distance(*best) > (std::max(typed.size(), best->size()) + 1) / 2) return {};
  return *best;
}

std::string to_hex(std::string_view bytes) { return boost::algorithm::hex_lower(std::string(bytes)); }

std::string digest_of(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data());
  return to_hex(std::string(bytes.begin(), bytes.begin() + 16));
}

std::string random_hex(std::size_t bytes) {
  std::string random(bytes, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(random.data()), static_cast<int>(bytes)) != 1) {
    throw std::runtime_error("the system has no randomness to give");
  }
  return to_hex(random);
}

}  // namespace hotrow
