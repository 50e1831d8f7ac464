#include "base/time.hpp"

#include <algorithm>
#include <array>

#include <cctz/time_zone.h>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace hotrow {

std::optional<Duration> parse_duration(std::string_view text) {
  using namespace std::chrono_literals;
  constexpr std::array<std::pair<std::string_view, Duration>, 5> units{
      {{"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", 24h}}};
  const auto digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto count = parse_integer<std::int64_t>(text.substr(0, digits));
  for (const auto& [suffix, unit] : units) {
    if (count && text.substr(digits) == suffix && *count <= limits::duration / unit) return *count * unit;
  }
  return std::nullopt;
}

std::string format_time(Time time) {
  return cctz::format("%Y-%m-%dT%H:%M:%E3SZ", time, cctz::utc_time_zone());
}

}  // namespace hotrow
