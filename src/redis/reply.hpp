#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hotrow::redis {

// A RESP2 value. A reply that is an error as a whole reaches callers as an Error instead.
struct Reply {
  enum class Type { nil, integer, text, array, error };

  bool is_nil() const { return type == Type::nil; }
  bool is_error() const { return type == Type::error; }
  const Reply& operator[](std::size_t index) const { return elements.at(index); }

  // Of an array of names and values, as HELLO and CONFIG GET give. Empty if there is no such name.
  std::string_view field(std::string_view name) const;
  // Of the lines `name:value` that INFO gives. Empty if there is no such name.
  std::string_view info(std::string_view name) const;

  Type type = Type::nil;
  std::int64_t integer = 0;
  std::string text;
  std::vector<Reply> elements;
};

}  // namespace hotrow::redis
