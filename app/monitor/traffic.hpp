#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "app/http/route.hpp"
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

// Counts answers by route and name. Every series is laid out beforehand, from the routes and the config,
// so that nothing a caller sends can add one.
class Traffic {
 public:
  struct Series {
    Source* source = nullptr;
    std::uint64_t successes = 0;
    std::map<Code, std::uint64_t> problems;
    Histogram seconds = Histogram::of_seconds();
  };
  struct OfRoute {
    std::string_view method;
    std::map<std::string, Series, std::less<>> by_name;  // "" stands for every name that is not a source's
  };
  // By path. "" stands for the requests that reached no route.
  using Table = std::map<std::string_view, OfRoute>;

  explicit Traffic(const http::Routes& routes);

  // Keeps a series for each route of these sources, and for no others. Call it whenever `sources` has
  // changed.
  void lay_out(Sources& sources);

  // Counts one answer, in its series and in its source. Call it on the loop.
  void note(const http::Exchange& exchange);
  const Table& table() const { return table_; }

 private:
  Table table_;
};

}  // namespace hotrow::monitor
