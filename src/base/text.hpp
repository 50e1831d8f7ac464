#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "hotrow/result.hpp"

namespace hotrow {

// The whole of `text` as a decimal integer that fits.
template <std::integral T>
std::optional<T> parse_integer(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// An `invalid_request` that names `field`, unless `text` is UTF-8 without NUL and at most `limit` bytes.
std::optional<Error> check_text(std::string_view field, std::string_view text, std::size_t limit);
// The same for an id, a user or an actor, which must not be empty either.
std::optional<Error> check_id(std::string_view field, std::string_view text);
// The refusal of a request whose id is valid, but belongs to another request.
inline Error id_reused() { return Error(Code::id_reused, "this id was used for a different request"); }

// The name that `typed` is most likely a slip for, if any is close.
std::optional<std::string> nearest(std::string_view typed, std::span<const std::string> names);

// Two lower-case digits for each byte.
std::string to_hex(std::string_view bytes);
// 32 hex digits of the text's SHA-256.
std::string digest_of(std::string_view text);
// 2 * `bytes` unpredictable hex digits.
std::string random_hex(std::size_t bytes);

}  // namespace hotrow
