#pragma once

#include <optional>
#include <string_view>

#include "hotrow/units.hpp"

namespace hotrow {

// A number as a database prints it. Past 64 bits it saturates, and decimals past the ninth are cut.
std::optional<Units> parse_units(std::string_view text);

// Both saturate.
Units operator+(Units a, Units b);
Units operator-(Units a, Units b);

}  // namespace hotrow
