#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>

#include "app/monitor/ranking.hpp"
#include "app/monitor/timeline.hpp"
#include "hotrow/stats.hpp"

namespace hotrow::monitor {

// A pool, a counter, a workflow or the locks, as this instance has seen it at work.
struct Source {
  // Ends a second: adds it to `timeline` and `ranking`, and returns its counts.
  RequestCounts end_second(Time time, std::chrono::duration<double> period, Activity::Source activity);

  RequestCounts counts;
  RequestCounts totals;  // of what the library counts, at the end of the last second
  Timeline timeline;
  Ranking ranking;
};

// By names such as "stock/products", which is how their routes begin after /v1/.
using Sources = std::map<std::string, Source, std::less<>>;

}  // namespace hotrow::monitor
