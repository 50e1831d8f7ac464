#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hotrow::redis {

// A RESP2 value. A reply that is an error as a whole reaches callers as an Error instead.
struct Reply {
  enum class Type { nil, integer, text, array, error };

  bool is_nil() const { return type == Type::nil; }
  const Reply& operator[](std::size_t index) const { return elements.at(index); }

  Type type = Type::nil;
  std::int64_t integer = 0;
  std::string text;
  std::vector<Reply> elements;
};

}  // namespace hotrow::redis
