#pragma once

#include <algorithm>
#include <string_view>

#include "hotrow/config.hpp"

namespace hotrow::config {

// A consumer of lines cannot tell a hold, a release or a refusal from a sale, so it gets those only by
// asking.
inline bool sends(const PublishConfig& target, std::string_view type) {
  if (!target.types.empty()) return std::ranges::find(target.types, type) != target.types.end();
  return target.per_line.empty() || type == "reservation.confirmed" || type == "workflow.applied";
}

}  // namespace hotrow::config
