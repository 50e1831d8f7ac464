#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/loop.hpp"
#include "redis/client.hpp"
#include "room/rules.hpp"

namespace hotrow::room {

// What one run of step.lua has found.
struct Step {
  struct Full {};
  struct Waiting {
    std::int64_t position = 0;
  };
  struct Admitted {
    Time expires_at;
  };
  using Joined = std::variant<Full, Waiting, Admitted>;

  Snapshot room;
  bool has_more = false;       // it has left work for the next step
  std::vector<Joined> joined;  // for each user who joined
};

// One room's keys in Redis, which share a Cluster slot.
class Store {
 public:
  using Users = std::span<const std::string_view>;

  // `redis` must outlive it.
  Store(redis::Client& redis, std::string_view name, const RoomConfig& config, std::string_view shuffle_seed);

  // From any thread, and it ends on the loop. A step may always be repeated, so it fails only as
  // `unavailable` or `overloaded`.
  Call<Step> step(Users leaving, Users joining, Deadline deadline) const;

 private:
  redis::Client& redis_;
  redis::Command command_;  // with the keys and the settings
};

}  // namespace hotrow::room
