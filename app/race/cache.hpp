#pragma once

#include <string>
#include <string_view>

#include "app/race/settings.hpp"
#include "redis/client.hpp"

namespace hotrow::race {

// Redis as an application uses it: one pipelined connection, which a process's workers share.
class Cache {
 public:
  explicit Cache(const Settings& settings) : client_(loop_, settings.redis_config(), {}) {}
  ~Cache();

  std::string key(std::string_view name, std::int64_t row) const;
  // Blocks, and throws Exception.
  redis::Reply send(const redis::Command& command);
  redis::Subscription subscribe(const std::string& channel, redis::Listener listener);
  // All that have the prefix.
  void remove_keys();

 private:
  Loop loop_;
  redis::Client client_;
};

}  // namespace hotrow::race
