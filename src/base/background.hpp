#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "base/async.hpp"

namespace hotrow {

// How the work that no caller waits for is going, such as expiry and retention. A task's failure is logged
// once, and so is its recovery, however often it is tried in between. Any thread may use it.
class Background {
 public:
  // Both parts become labels of a metric, so they come from the config or are constants.
  struct Task {
    auto operator<=>(const Task&) const = default;

    std::string source;  // such as "stock/products"
    std::string name;    // such as "retention"
  };

  struct Status {
    bool is_failing = false;
    std::uint64_t failures = 0;  // so far
  };

  using Work = std::function<Call<void>()>;

  // Takes the outcome of one run. One that was `cancelled` is ignored.
  void report(const Task& task, const Result<void>& outcome);
  // `work` with the outcome of each run reported in place of being returned, for a Ticker.
  Work reported(Task task, Work work);

  // A copy of each reported task's status.
  std::map<Task, Status> statuses() const;

 private:
  mutable std::mutex mutex_;
  std::map<Task, Status> statuses_;
};

}  // namespace hotrow
