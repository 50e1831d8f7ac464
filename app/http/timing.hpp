// Says where a request's time went: in a header for the caller, and in the log if it was slow.
#pragma once

#include <cstdint>
#include <string>

#include "app/http/route.hpp"
#include "base/loop.hpp"

namespace hotrow::http {

// The value of Server-Timing, for a request that reached a route.
std::string server_timing(const Exchange& exchange);

// Writes a line for a slow request, but no more than one a second. For the loop.
class SlowLog {
 public:
  void note(const Exchange& exchange, Duration threshold);

 private:
  Deadline quiet_until_;
  std::uint64_t left_out_ = 0;
};

}  // namespace hotrow::http
