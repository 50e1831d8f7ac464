#pragma once

#include "base/setting.hpp"
#include "hotrow/check.hpp"

namespace hotrow::search {

// Both block, and throw BadSetting for an index whose documents an update would damage.

// `setting` is a counter's `search`. Other trouble is only a warning, since counts wait for the index.
Finding check(const Setting& setting, const CounterConfig::Search& config, Duration timeout);
// For start-up, so it does not wait long. An index that does not answer is asked again before each update.
void require_harmless(const Config& config);

}  // namespace hotrow::search
