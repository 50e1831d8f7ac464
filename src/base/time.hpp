#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "hotrow/time.hpp"

namespace hotrow {

// "250ms", "3s", "15m", "1h" or "7d", up to limits::duration.
std::optional<Duration> parse_duration(std::string_view text);

// RFC 3339 in UTC, with milliseconds.
std::string format_time(Time time);
void append_time(std::string& out, Time time);
// RFC 3339 with any offset. A part of a millisecond is rounded up.
std::optional<Time> parse_time(const std::string& text);

// The system's clock, in whole milliseconds.
inline Time wall_time() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

// Our own tables keep times as milliseconds since the Unix epoch.
inline std::int64_t to_ms(Time time) { return time.time_since_epoch().count(); }
inline Time from_ms(std::int64_t ms) { return Time(Duration(ms)); }

}  // namespace hotrow
