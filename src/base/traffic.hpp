#pragma once

#include <atomic>
#include <cstdint>

namespace hotrow {

// What this process has sent to its stores, over all its connections.
struct Traffic {
  std::atomic<std::int64_t> sql_trips = 0;
  std::atomic<std::int64_t> sql_statements = 0;  // BEGIN is one, whatever limits a driver sets with it
  std::atomic<std::int64_t> redis_commands = 0;  // a script is one
};

inline Traffic traffic;

}  // namespace hotrow
