#pragma once

#include <chrono>

namespace hotrow {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

}  // namespace hotrow
