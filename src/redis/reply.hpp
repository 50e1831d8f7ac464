#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hotrow/result.hpp"

struct redisReader;  // NOLINT(readability-identifier-naming): hiredis names it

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

// Turns the bytes from a server, in whatever pieces they come, into replies.
class Reader {
 public:
  Reader();

  // Copies the bytes, for next() to parse.
  void feed(std::string_view bytes);
  // Nothing until a reply is complete. An error if the bytes are not RESP.
  Result<std::optional<Reply>> next();

 private:
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
};

}  // namespace hotrow::redis
