#include "base/time.hpp"

#include <algorithm>
#include <array>

#include <cctz/time_zone.h>
#include <fmt/compile.h>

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

// Every reservation has several times, so this avoids the cost of cctz::format().
std::string format_time(Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z"), static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count());
}

std::optional<Time> parse_time(const std::string& text) {
  cctz::time_point<std::chrono::microseconds> time;
  // The year has four digits, which keeps the microseconds within 64 bits.
  if (text.find('-') != 4 || !cctz::parse("%Y-%m-%dT%H:%M:%E*S%Ez", text, cctz::utc_time_zone(), &time))
    return std::nullopt;
  return std::chrono::ceil<Duration>(time);
}

}  // namespace hotrow
