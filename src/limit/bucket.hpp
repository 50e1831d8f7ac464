#pragma once

#include <chrono>
#include <cstdint>

#include "hotrow/config.hpp"
#include "hotrow/limit.hpp"

namespace hotrow::limit {

inline std::int64_t burst_of(const LimitConfig& limit) { return limit.burst.value_or(limit.rate); }

// One key's token bucket at one moment. It lets through exactly the takes that take.lua has counted.
class Bucket {
 public:
  // `used` is from 0 to the burst.
  Bucket(const LimitConfig& limit, double used)
      : refill_time_(limit.per / static_cast<double>(limit.rate)),
        free_(static_cast<double>(burst_of(limit)) - used) {}

  // Takes all of `n` or nothing.
  Allowance take(std::int64_t n) {
    const double lacking = static_cast<double>(n) - free_;
    if (lacking > 0) {
      return {.remaining = remaining(), .retry_after = std::chrono::ceil<Duration>(lacking * refill_time_)};
    }
    free_ = -lacking;
    return {.allowed = true, .remaining = remaining()};
  }

 private:
  std::int64_t remaining() const { return static_cast<std::int64_t>(free_); }

  std::chrono::duration<double, std::milli> refill_time_;  // of one token
  double free_;
};

}  // namespace hotrow::limit
