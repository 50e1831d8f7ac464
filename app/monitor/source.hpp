#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <string>

#include "app/monitor/ranking.hpp"
#include "app/monitor/timeline.hpp"

namespace hotrow {
class Engine;
}

namespace hotrow::monitor {

// A pool, a counter, a workflow or the locks, as this instance has seen it at work.
struct Source {
  // Ends a second: adds it to `timeline` and `ranking`, and returns its tally.
  Tally end_second(Time time, std::chrono::duration<double> period);

  HotKeys& hot_keys;
  std::function<const Batching&()> batching;                  // empty for the locks
  const std::atomic<std::uint64_t>* intake_orders = nullptr;  // of a pool with intake

  Tally tally;
  Tally totals;  // of what the library counts, at the end of the last second
  Timeline timeline;
  Ranking ranking;
};

// By names such as "stock/products", which is how their routes begin after /v1/.
using Sources = std::map<std::string, Source, std::less<>>;

Sources sources_of(Engine& engine);

}  // namespace hotrow::monitor
