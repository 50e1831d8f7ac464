#include "app/race/cache.hpp"

#include <fmt/core.h>

#include "app/race/embedded.hpp"

namespace hotrow::race {

Cache::~Cache() {
  client_.close().get();
  loop_.stop();
}

std::string Cache::key(std::string_view name, std::int64_t row) const {
  return fmt::format("{}{}:{}", client_.prefix(), name, row);
}

redis::Reply Cache::send(const redis::Command& command) {
  return client_.send(command, Clock::now() + request_timeout).get().value();
}

redis::Subscription Cache::subscribe(const std::string& channel, redis::Listener listener) {
  return client_.subscribe({.names = {channel}}, std::move(listener));
}

void Cache::remove_keys() {
  static const redis::Script sweep(embedded::sweep_lua);
  std::string cursor = "0";
  do {
    cursor = send(redis::Command(sweep).key(client_.prefix()).arg(cursor)).text;
  } while (cursor != "0");
}

}  // namespace hotrow::race
