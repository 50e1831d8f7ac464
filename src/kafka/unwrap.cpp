#include "kafka/unwrap.hpp"

#include <algorithm>
#include <array>

namespace hotrow::kafka {
namespace {

bool fits_a_pointer(const IntakeConfig& intake, const json::Value& value) {
  const std::array<std::string_view, 3> pointers{intake.id, intake.user,
                                                 intake.items.empty() ? intake.key.front() : intake.items};
  return std::ranges::any_of(pointers, [&](std::string_view pointer) {
    boost::json::error_code absent;
    return !pointer.empty() && value.find_pointer(pointer, absent);
  });
}

// Replaces a string with the JSON that it contains, if it is one that does.
bool expand_string(json::Value& value, std::size_t nesting) {
  const auto text = json::if_text(value);
  if (!text) return false;
  Result<json::Value> inner = json::parse(*text, "the string", nesting);
  if (!inner) return false;
  value = *std::move(inner);
  return true;
}

// A payload is first expanded in its place, for pointers that start with /payload.
bool remove_wrapper(json::Value& value) {
  if (!value.is_object()) return expand_string(value, limits::nesting);
  json::Value* const payload = value.get_object().if_contains("payload");
  if (!payload) return false;
  if (expand_string(*payload, limits::nesting - 1)) return true;
  json::Value inner = std::move(*payload);
  value = std::move(inner);
  return true;
}

// The header is a zero and the schema's id in four bytes. No JSON starts with a zero.
Result<json::Value> parse_after_header(std::string_view message) {
  constexpr std::size_t header_bytes = 5;
  if (message.size() < header_bytes || message.front() != '\0') return json::parse(message, "the message");
  return json::parse(message.substr(header_bytes), "the message, after Schema Registry's header,");
}

}  // namespace

Result<json::Value> unwrap(const IntakeConfig& intake, std::string_view message) {
  constexpr int most_wrappers = 4;
  Result<json::Value> outer = parse_after_header(message);
  if (!outer || fits_a_pointer(intake, *outer)) return outer;
  json::Value inner = *outer;
  for (int removed = 0; removed < most_wrappers && remove_wrapper(inner); ++removed) {
    if (fits_a_pointer(intake, inner))
      return Result<json::Value>(boost::system::in_place_value, std::move(inner));
  }
  return outer;
}

}  // namespace hotrow::kafka
