#include "config/rules.hpp"
#include "config/sections.hpp"

namespace hotrow::config {

void read(Section& section, LocksConfig& locks) { section.field("redisson", locks.redisson); }

void validate(const Config& config, const Setting& setting, const LocksConfig& locks) {
  if (locks.redisson) require_redis(setting / "redisson", config);
}

}  // namespace hotrow::config
