#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace hotrow {

// An amount of stock. Orders take whole units, but a DECIMAL column may hold 2.5.
struct Units {
  // `fraction` is in billionths, from 0 to 999,999,999.
  constexpr Units(std::int64_t whole_units = 0, std::int32_t fraction = 0)
      : whole(whole_units), billionths(fraction) {}
  auto operator<=>(const Units&) const = default;

  std::int64_t whole;       // rounded down, so -0.25 is -1 and 750,000,000
  std::int32_t billionths;  // never negative
};

// In plain decimal, such as "2.5".
std::string to_string(Units units);

}  // namespace hotrow
