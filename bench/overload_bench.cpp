// A pool with ten times as many lines in flight as its queue holds, from callers that ignore Retry-After.
#include <algorithm>

#include <fmt/core.h>

#include "bench/http_load.hpp"
#include "bench/load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"
#include "commit/group_commit.hpp"

namespace hotrow::bench {
namespace {

// With one line each, it would take half a million connections.
constexpr int lines_per_order = 100;
constexpr int orders_that_fit = commit::queue_limit.rows / lines_per_order;

HttpLoad::Request large_orders() {
  std::string items;
  for (int key = 1; key <= lines_per_order; ++key) items += fmt::format(R"({{"key":{}}},)", key);
  items.pop_back();
  return [items] {
    return http_post("/v1/stock/products/reserve",
                     fmt::format(R"({{"id":"{}","items":[{}]}})", random_id(), items));
  };
}

struct LoadResult {
  double per_second = 0;
  double peak_megabytes = 0;
};

LoadResult run_load(int in_flight, Seconds time) {
  const Shop shop(sql::Engine::mysql, "[server]\ndeadline = \"1m\"\n");  // a full queue is no failure
  const Service service(shop);
  HttpLoad load(service.port(), in_flight);
  load.retry_when_overloaded();
  const Measurement taken = load.run(time, large_orders());
  shop.confirm_units_taken(taken.successes * lines_per_order);
  print_row(fmt::format("{} in flight, {} refusals", in_flight, load.refusals()), taken);
  return {taken.per_second, service.process().megabytes("VmHWM")};
}

void run_overload(const Options& options) {
  print_heading(
      fmt::format("Orders of {} lines, of which the queue holds {}", lines_per_order, orders_that_fit));
  const double peak = std::max(run_load(orders_that_fit / 10, options.time).per_second,
                               run_load(orders_that_fit, options.time).per_second);
  const LoadResult overloaded = run_load(orders_that_fit * 10, options.time);
  print_figure(overloaded.per_second / peak, "times the best rate", at_least(0.8));
  print_figure(overloaded.peak_megabytes, "MB at the peak", at_most(200));
}

const Benchmark overload_benchmark("overload", run_overload);

}  // namespace
}  // namespace hotrow::bench
