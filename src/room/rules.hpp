// What a waiting user is told. These rules are pure, and step.lua has those that decide who is admitted.
#pragma once

#include <cstdint>
#include <optional>

#include "hotrow/config.hpp"
#include "hotrow/room.hpp"

namespace hotrow::room {

// A room after a step. The times are by Redis's clock.
struct Snapshot {
  Time now;
  RoomStatus status;
  // When the first and the last of those inside must have gone. Both are `now` if nobody is inside.
  Time first_exit;
  Time last_exit;
  std::optional<Duration> stay;  // the recent time inside for each user who has left; none if nobody has
};

// How long a user keeps a place without polling. Browsers may run a hidden page's timers only once a minute.
Duration poll_timeout(const RoomConfig& config);

// The answer to the user at this position, which counts from 1.
Place waiting_place(const RoomConfig& config, const Snapshot& room, std::int64_t position);

}  // namespace hotrow::room
