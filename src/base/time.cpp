#include "base/time.hpp"

#include <algorithm>
#include <array>

#include <cctz/time_zone.h>
#include <fmt/format.h>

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

// Every reservation has several times, so this avoids the cost of cctz::format() and of padded fields.
void append_time(std::string& out, Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  std::array rest = std::to_array("-00-00T00:00:00.000Z");
  const auto put = [&](std::size_t end, std::int64_t number) {
    for (; number > 0; number /= 10) rest[--end] = static_cast<char>('0' + number % 10);
  };
  put(3, static_cast<unsigned>(date.month()));
  put(6, static_cast<unsigned>(date.day()));
  put(9, clock.hours().count());
  put(12, clock.minutes().count());
  put(15, clock.seconds().count());
  put(19, clock.subseconds().count());
  const int year = static_cast<int>(date.year());
  out.append(year < 1000 ? fmt::format("{:04}", year) : fmt::format_int(year).str()).append(rest.data());
}

std::string format_time(Time time) {
  std::string text;
  append_time(text, time);
  return text;
}

std::optional<Time> parse_time(const std::string& text) {
  cctz::time_point<std::chrono::microseconds> time;
  // The year has four digits, which keeps the microseconds within 64 bits.
  if (text.find('-') != 4 || !cctz::parse("%Y-%m-%dT%H:%M:%E*S%Ez", text, cctz::utc_time_zone(), &time))
    return std::nullopt;
  return std::chrono::ceil<Duration>(time);
}

}  // namespace hotrow
