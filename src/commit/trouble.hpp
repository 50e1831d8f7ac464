#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/loop.hpp"
#include "base/metrics.hpp"
#include "base/time.hpp"

namespace hotrow::commit {

// Joins the failures and long waits of one source into a period of trouble, which ends after a quiet time.
class TroubleTracker {
 public:
  static constexpr Duration long_wait{1000};
  static constexpr Duration quiet_time{3000};

  // A request that arrived at `started` has failed, or is still waiting, at `now`.
  void note(Deadline started, Deadline now, std::string reason) {
    since_ = is_over(now) ? started : std::min(since_, started);
    last_ = now;
    reason_ = std::move(reason);
  }

  std::optional<Trouble> at(Deadline now) const {
    if (is_over(now)) return std::nullopt;
    return {{.since = wall_time() - std::chrono::floor<Duration>(now - since_), .reason = reason_}};
  }

 private:
  bool is_over(Deadline now) const { return reason_.empty() || now - last_ > quiet_time; }

  Deadline since_;
  Deadline last_;
  std::string reason_;
};

}  // namespace hotrow::commit
