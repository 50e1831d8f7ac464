#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "hotrow/result.hpp"
#include "redis/reply.hpp"

struct redisReader;  // NOLINT(readability-identifier-naming): hiredis names it

namespace hotrow::redis {

// Turns the bytes from a server, in whatever pieces they come, into replies.
class Reader {
 public:
  Reader();

  void feed(std::string_view bytes);
  // Nothing until a reply is complete. An error if the bytes are not RESP.
  Result<std::optional<Reply>> next();

 private:
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
};

}  // namespace hotrow::redis
