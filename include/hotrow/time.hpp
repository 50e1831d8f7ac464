#pragma once

#include <chrono>

namespace hotrow {

// Every length of time in the API. Larger units such as `10min` convert to it.
using Duration = std::chrono::milliseconds;
// A point in time, in milliseconds since 1970 UTC.
using Time = std::chrono::sys_time<Duration>;

}  // namespace hotrow
