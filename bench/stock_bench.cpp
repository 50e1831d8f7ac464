// Reservations of one hot row, and of a row that nobody else wants, beside hand-written SQL.
#include <utility>

#include <fmt/core.h>

#include "bench/baseline.hpp"
#include "bench/http_load.hpp"
#include "bench/load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

Measurement reserve_over_http(sql::Engine engine, int in_flight, Seconds time) {
  const Shop shop(engine);
  const Service service(shop);
  const auto measurement = HttpLoad(service.port(), in_flight).run(time, [] { return reserve_request(1); });
  shop.confirm_reserved(measurement.successes);
  return measurement;
}

Measurement reserve_in_process(sql::Engine engine, int in_flight, Seconds time) {
  const Shop shop(engine);
  const auto measurement = shop.reserve(hot_key, in_flight, time);
  shop.confirm_reserved(measurement.successes);
  return measurement;
}

Measurement report_best_pool(Baseline baseline, std::string_view label, sql::Engine engine, Seconds time) {
  const auto best = find_best_pool(baseline, engine, hot_key, time);
  print_row(fmt::format("{}, at its best pool size of {}", label, best.connections), best.measurement);
  return best.measurement;
}

void run_hot_row(const Options& options) {
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("One hot row on {}", server));
    const auto a = report_best_pool(Baseline::a, "A: five statements", engine, options.time);
    const auto b = report_best_pool(Baseline::b, "B: one round trip", engine, options.time);
    const auto report = [&](std::string_view label, const Measurement& ours, Target target) {
      print_row(label, ours);
      print_figure(ours.per_second / a.per_second, "times A's rate", target);
      print_figure(ours.per_second / b.per_second, "times B's rate");
    };
    const auto over_http = reserve_over_http(engine, 256, options.time);
    report("hotrow over HTTP, 256 in flight", over_http, at_least(8));
    // With as many in flight, A's requests would wait for a connection. Little's law gives their mean.
    print_figure(over_http.p99_ms / (256 * 1000 / a.per_second), "times A's mean latency is our p99",
                 at_most(1));
    report("hotrow in process, 4,096 in flight", reserve_in_process(engine, 4096, options.time),
           at_least(15));
  }
}

void run_lone(const Options& options) {
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("A lone request on {}", server));
    const auto a = measure_baseline(Baseline::a, engine, 1, hot_key, options.time);
    print_row("A: five statements", a);
    print_row("B: one round trip", measure_baseline(Baseline::b, engine, 1, hot_key, options.time));
    const auto report = [&](std::string_view label, const Measurement& ours) {
      print_row(label, ours);
      print_figure(ours.p50_ms / a.p50_ms, "times A's p50", at_most(1.5));
    };
    report("hotrow in process", reserve_in_process(engine, 1, options.time));
    report("hotrow over HTTP", reserve_over_http(engine, 1, options.time));
  }
}

const Benchmark hot_row_benchmark("stock", run_hot_row);
const Benchmark lone_benchmark("lone", run_lone);

}  // namespace
}  // namespace hotrow::bench
