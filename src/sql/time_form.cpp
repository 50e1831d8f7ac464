#include "sql/time_form.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/time.hpp"
#include "base/units.hpp"

namespace hotrow::sql {
namespace {

using Unit = TimeForm::Unit;

constexpr std::size_t date_length = 10;
constexpr double julian_day_of_epoch = 2'440'587.5;
constexpr double ms_per_day = 86'400'000;

// Each unit is taken for the years 1979 to 11476, so the ranges do not overlap.
std::optional<Unit> unit_by_size(std::int64_t number) {
  if (number >= 300'000'000'000'000'000) return Unit::nanoseconds;
  if (number >= 300'000'000'000'000) return Unit::microseconds;
  if (number >= 300'000'000'000) return Unit::milliseconds;
  if (number >= 300'000'000) return Unit::seconds;
  if (number >= 1'721'425 && number <= 5'373'484) return Unit::julian_days;  // the years 1 to 9999
  return std::nullopt;
}

// A small number is an early time in the column's unit.
std::optional<Time> time_of_number(Units number, Unit of_column) {
  const std::int64_t whole = std::max(number.whole, -(std::int64_t{1} << 52));
  const double fraction = number.billionths / 1e9;
  switch (std::max(unit_by_size(whole).value_or(Unit::text), of_column)) {
    case Unit::nanoseconds: return from_ms(whole / 1'000'000);
    case Unit::microseconds: return from_ms(whole / 1000);
    case Unit::milliseconds: return from_ms(whole);
    case Unit::seconds: return from_ms(whole * 1000 + number.billionths / 1'000'000);
    case Unit::julian_days:
      return from_ms(
          std::llround((static_cast<double>(whole) - julian_day_of_epoch + fraction) * ms_per_day));
    default: return std::nullopt;
  }
}

std::optional<Time> time_of_text(std::string text, cctz::time_zone zone) {
  if (text.ends_with("infinity")) return text.starts_with('-') ? Time::min() : Time::max();
  std::ranges::replace(text, 'T', ' ');
  Time time;
  for (const char* format :
       {"%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d %H:%M:%E*S %E*z", "%Y-%m-%d %H:%M", "%Y-%m-%d"}) {
    if (cctz::parse(format, text, zone, &time)) return time;
  }
  return std::nullopt;
}

std::optional<std::chrono::minutes> parse_offset(std::string text) {
  if (text == "Z") return std::chrono::minutes(0);
  if (text.starts_with("GMT") || text.starts_with("UTC")) text.erase(0, 3);
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  std::erase(text, ':');
  const auto digits = parse_integer<std::uint16_t>(std::string_view(text).substr(1));
  if (!digits) return std::nullopt;
  const int hhmm = text.size() <= 3 ? *digits * 100 : *digits;
  if (hhmm > 1800 || hhmm % 100 >= 60) return std::nullopt;
  return std::chrono::minutes((hhmm / 100 * 60 + hhmm % 100) * (text.starts_with('-') ? -1 : 1));
}

std::optional<std::chrono::minutes> offset_of(const TimeForm& form) {
  return parse_offset(form.offset.substr(form.offset.starts_with(' ') ? 1 : 0));
}

}  // namespace

std::optional<TimeForm> form_of_text(std::string_view text) {
  if (text.size() < date_length || !time_of_text(std::string(text), {})) return std::nullopt;
  if (text.size() == date_length) return TimeForm{.unit = Unit::date};
  TimeForm form{.has_t = text[date_length] == 'T'};
  form.offset = text.substr(std::min(text.find_first_not_of("0123456789:.", date_length + 1), text.size()));
  if (!offset_of(form)) form.offset.clear();
  return form;
}

std::optional<TimeForm> form_of_number(std::string_view number) {
  const auto unit = unit_by_size(parse_units(number).value_or(0).whole);
  return unit ? std::optional(TimeForm{.unit = *unit}) : std::nullopt;
}

std::optional<Time> parse_stored_time(std::string_view stored, const TimeForm& form, cctz::time_zone zone) {
  if (const auto time = time_of_text(std::string(stored), zone)) return time;
  const auto number = parse_units(stored);
  return number ? time_of_number(*number, form.unit) : std::nullopt;
}

std::string time_literal(Time time, const TimeForm& form, cctz::time_zone zone) {
  const std::int64_t ms = to_ms(time);
  switch (form.unit) {
    case Unit::date: return cctz::format("'%Y-%m-%d'", time, zone);
    case Unit::julian_days:
      return fmt::format("{}", static_cast<double>(ms) / ms_per_day + julian_day_of_epoch);
    case Unit::seconds: return std::to_string(ms / 1000);
    case Unit::milliseconds: return std::to_string(ms);
    case Unit::microseconds: return std::to_string(ms * 1000);
    case Unit::nanoseconds: return std::to_string(ms * 1'000'000);
    case Unit::text: break;
  }
  if (const auto offset = offset_of(form)) zone = cctz::fixed_time_zone(*offset);
  const char* format = form.has_t ? "%Y-%m-%dT%H:%M:%E3S" : "%Y-%m-%d %H:%M:%E3S";
  return "'" + cctz::format(format, time, zone) + form.offset + "'";
}

std::optional<cctz::time_zone> find_zone(const std::string& name) {
  if (const auto offset = parse_offset(name)) return cctz::fixed_time_zone(*offset);
  cctz::time_zone zone;
  return cctz::load_time_zone(name, &zone) ? std::optional(zone) : std::nullopt;
}

std::string offset_name(std::chrono::seconds offset) {
  return cctz::format("%Ez", Time(), cctz::fixed_time_zone(offset));
}

}  // namespace hotrow::sql
