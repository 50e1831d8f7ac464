#pragma once

#include "base/log.hpp"

namespace hotrow::monitor {

enum class LogFormat { text, json };

// Sends messages of `least` level and above to stderr, one a line, with times in UTC. Call it before anything
// is logged.
void start_logs(LogFormat format, log::Level least);

}  // namespace hotrow::monitor
