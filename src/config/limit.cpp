// The section [limits.NAME].
#include <chrono>
#include <cstdint>

#include <fmt/core.h>

#include "base/limits.hpp"
#include "config/rules.hpp"
#include "config/sections.hpp"

namespace hotrow::config {
namespace {

// Redis counts in doubles, which at this size still tell a millionth of a take.
constexpr std::int64_t most_takes = 1'000'000'000;

void require_number_of_takes(const Setting& setting, std::int64_t takes) {
  if (takes < 1 || takes > most_takes)
    setting.refuse("it is out of range", fmt::format("use a number from 1 to {}", most_takes));
}

}  // namespace

void read(Section& section, LimitConfig& limit) {
  if (const auto entry = section.require("rate")) read(*entry, limit.rate);
  section.field("per", limit.per);
  section.field("burst", limit.burst);
}

void validate(const Config& config, const Setting& setting, const LimitConfig& limit) {
  require_redis(setting, config);
  require_number_of_takes(setting / "rate", limit.rate);
  require_positive(setting / "per", limit.per);
  if (!limit.burst) return;
  require_number_of_takes(setting / "burst", *limit.burst);
  const double periods_to_refill = static_cast<double>(*limit.burst) / static_cast<double>(limit.rate);
  if (periods_to_refill * limit.per > limits::duration) {
    (setting / "burst")
        .refuse(fmt::format("it would take over {} days to come back", limits::duration.count()),
                "lower it, or raise the rate");
  }
}

}  // namespace hotrow::config
