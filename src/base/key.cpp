#include "base/key.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace hotrow {
namespace {

Error bad_key(std::string_view field, std::string_view rule) {
  return Error(Code::invalid_request, fmt::format("{} must be {}", field, rule));
}

Result<std::string> canonical_part(const Key::Part& part, KeyType type, std::string_view field) {
  const auto* text = std::get_if<std::string>(&part);
  if (type == KeyType::uuid) {
    if (auto uuid = text ? canonical_uuid(*text) : std::nullopt) return std::move(*uuid);
    return bad_key(field, "a uuid");
  }
  if (type == KeyType::date) {
    if (text && text->size() == 10 && parse_time(*text + "T00:00:00Z")) return *text;
    return bad_key(field, "a date, such as \"2027-03-01\"");
  }
  if (const auto* number = std::get_if<std::int64_t>(&part)) return std::to_string(*number);
  if (const auto* number = std::get_if<std::uint64_t>(&part)) return std::to_string(*number);
  if (auto error = check_text(field, *text, limits::key_bytes)) return std::move(*error);
  if (type == KeyType::text) return *text;
  if (const auto number = parse_integer<std::int64_t>(*text)) return std::to_string(*number);
  if (const auto number = parse_integer<std::uint64_t>(*text)) return std::to_string(*number);
  return bad_key(field, "an integer of at most 64 bits");
}

// Starts an own key that has a primary key. A JSON array of the two follows.
constexpr char pair_mark = '\x1f';

std::vector<std::string> parts_of_pair(const RowKey& own_key) {
  if (!own_key.starts_with(pair_mark)) return {};
  return KeyShape({KeyType::text, KeyType::text}).split(own_key.substr(1));
}

}  // namespace

RowKey with_primary_key(const RowKey& key, const RowKey& primary_key) {
  return pair_mark + json::write(json::Array{key, primary_key});
}

RowKey key_within(const RowKey& own_key) {
  const std::vector<std::string> parts = parts_of_pair(own_key);
  return parts.size() == 2 ? parts[0] : own_key;
}

std::optional<RowKey> primary_key_within(const RowKey& own_key) {
  const std::vector<std::string> parts = parts_of_pair(own_key);
  return parts.size() == 2 ? std::optional(parts[1]) : std::nullopt;
}

std::optional<std::string> canonical_uuid(std::string_view text) {
  const bool dashed = text.size() == 36;
  if (!dashed && text.size() != 32) return std::nullopt;
  std::string uuid = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  const auto* next = text.begin();
  for (char& place : uuid) {
    if (place == '-' && !dashed) continue;
    const auto c = static_cast<unsigned char>(*next++);
    if (place == '-' ? c != '-' : !std::isxdigit(c)) return std::nullopt;
    place = static_cast<char>(std::tolower(c));
  }
  return uuid;
}

Result<RowKey> KeyShape::canonical(const Key& key, std::string_view field) const {
  if (key.parts().size() != types_.size()) {
    return bad_key(
        field, types_.size() == 1 ? "a single value" : fmt::format("an array of {} values", types_.size()));
  }
  if (types_.size() == 1) return canonical_part(key.parts().front(), types_.front(), field);
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < types_.size(); ++i) {
    auto part = canonical_part(key.parts()[i], types_[i], fmt::format("{}[{}]", field, i));
    if (!part) return part;
    parts.push_back(*std::move(part));
  }
  RowKey joined = join(std::move(parts));
  if (auto error = check_text(field, joined, limits::key_bytes)) return std::move(*error);
  return joined;
}

Result<std::vector<RowKey>> KeyShape::canonical(const std::vector<Key>& keys) const {
  if (keys.empty()) return bad_key("key", "given at least once");
  if (keys.size() > limits::lines) {
    return Error(Code::too_large, fmt::format("there are more than {} keys", limits::lines));
  }
  std::vector<RowKey> all;
  for (const Key& key : keys) {
    auto one = canonical(key);
    if (!one) return one.error();
    all.push_back(*std::move(one));
  }
  return all;
}

RowKey KeyShape::join(std::vector<std::string> parts) const {
  if (types_.size() == 1) return std::move(parts.front());
  return json::write(json::Array(parts.begin(), parts.end()));
}

std::vector<std::string> KeyShape::split(const RowKey& key) const {
  if (types_.size() == 1) return {key};
  const auto array = json::parse(key, "key");
  if (!array || !array->is_array()) return {key};
  std::vector<std::string> parts;
  for (const json::Value& part : array->get_array()) parts.emplace_back(json::if_text(part).value_or(""));
  return parts;
}

Key KeyShape::to_key(const RowKey& own_key) const {
  std::vector<Key::Part> parts;
  for (std::string& part : split(key_within(own_key))) {
    const bool is_integer = types_.at(parts.size()) == KeyType::integer;
    if (const auto number = is_integer ? parse_integer<std::int64_t>(part) : std::nullopt) {
      parts.emplace_back(*number);
    } else if (const auto large = is_integer ? parse_integer<std::uint64_t>(part) : std::nullopt) {
      parts.emplace_back(*large);
    } else {
      parts.emplace_back(std::move(part));
    }
  }
  return Key(std::move(parts));
}

void KeyShape::sort(std::vector<RowKey>& keys) const {
  // An integer that is too large for 64 signed bits comes after all others, and is sorted as text.
  using Part = std::pair<std::int64_t, std::string>;
  std::vector<std::pair<std::vector<Part>, RowKey>> sorted;
  for (RowKey& key : keys) {
    std::vector<Part> parts;
    for (std::string& part : split(key_within(key))) {
      const bool is_integer = types_.at(parts.size()) == KeyType::integer;
      const auto number = is_integer ? parse_integer<std::int64_t>(part).value_or(INT64_MAX) : 0;
      parts.emplace_back(number, std::move(part));
    }
    sorted.emplace_back(std::move(parts), std::move(key));
  }
  std::ranges::sort(sorted);
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = std::move(sorted[i].second);
}

Error unknown_keys(std::vector<Key> keys) {
  Error error(Code::unknown_key, fmt::format("no row has the key {}", json::write(json::from(keys.front()))));
  error.keys = std::move(keys);
  return error;
}

}  // namespace hotrow
