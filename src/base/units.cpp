#include "base/units.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

#include <fmt/core.h>

#include "base/text.hpp"

namespace hotrow {
namespace {

__extension__ using Billionths = __int128;
constexpr std::int32_t billion = 1'000'000'000;

Billionths in_billionths(Units units) { return Billionths{units.whole} * billion + units.billionths; }

Units from_billionths(Billionths total) {
  using Whole = std::numeric_limits<std::int64_t>;
  total = std::clamp(total, in_billionths(Whole::min()), in_billionths(Whole::max()));
  const auto fraction = (total % billion + billion) % billion;
  return {static_cast<std::int64_t>((total - fraction) / billion), static_cast<std::int32_t>(fraction)};
}

std::optional<Units> parse_exponent_form(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return parse_units(fmt::format("{:.9f}", number));
}

}  // namespace

std::optional<Units> parse_units(std::string_view text) {
  if (const auto whole = parse_integer<std::int64_t>(text)) return *whole;
  if (text.find('e') != std::string_view::npos) return parse_exponent_form(text);
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  if (text.empty() || text.find_first_not_of("0123456789.") != std::string_view::npos) return std::nullopt;
  const auto point = std::min(text.find('.'), text.size());
  std::string decimals(text.substr(std::min(point + 1, text.size())));
  decimals.resize(9, '0');
  const auto fraction = parse_integer<std::int32_t>(decimals);
  if (!fraction || point == 0) return std::nullopt;
  const auto whole = parse_integer<std::uint64_t>(text.substr(0, point));
  const auto total =
      Billionths{whole.value_or(std::numeric_limits<std::uint64_t>::max())} * billion + *fraction;
  return from_billionths(negative ? -total : total);
}

Units operator+(Units a, Units b) { return a - (Units() - b); }

Units operator-(Units a, Units b) { return from_billionths(in_billionths(a) - in_billionths(b)); }

std::string to_string(Units units) {
  if (units.billionths == 0) return std::to_string(units.whole);
  if (units.whole < 0) return "-" + to_string(Units() - units);
  std::string text = fmt::format("{}.{:09}", units.whole, units.billionths);
  text.erase(text.find_last_not_of('0') + 1);
  return text;
}

}  // namespace hotrow
