// Adds, with flushes to MariaDB going on, beside the most that the service and Redis can do at all.
#include <cmath>
#include <cstdio>
#include <stdexcept>

#include <fmt/core.h>

#include "bench/comparison.hpp"
#include "bench/http_load.hpp"
#include "bench/load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

constexpr int adds_in_flight_over_http = 256;
constexpr int adds_in_flight_in_process = 3200;  // as many as redis-benchmark has: 50 clients of 64 each

Measurement add_over_http(std::int64_t keys, Seconds time) {
  const Shop shop(sql::Engine::mysql);
  const Service service(shop);
  const auto measurement = HttpLoad(service.port(), adds_in_flight_over_http).run(time, [&] {
    return add_request(random_key(keys));
  });
  shop.confirm_views(measurement.successes);
  return measurement;
}

Measurement add_in_process(std::int64_t keys, Seconds time) {
  const Shop shop(sql::Engine::mysql);
  const auto views = shop.open().counter("views").value();
  const auto measurement =
      load_with_calls(adds_in_flight_in_process, time, [&] { return views.add(random_key(keys)); });
  shop.confirm_views(measurement.successes);
  return measurement;
}

// It takes a count and not a time, and does about two million a second.
Measurement redis_benchmark(Seconds time) {
  const auto requests = std::to_string(std::llround(time.count() * 2e6));
  Child child({"redis-benchmark", "-u", support::scratch_redis().url, "-P", "64", "-t", "incr", "-n",
               requests, "--csv"});
  const auto row = child.read_after(R"("INCR",)");
  Measurement measured;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the count of fields is checked below
  const int found = std::sscanf(row.c_str(), R"("%lf","%*f","%*f","%lf","%*f","%lf")", &measured.per_second,
                                &measured.p50_ms, &measured.p99_ms);
  if (found != 3) throw std::runtime_error("redis-benchmark printed " + row);
  return measured;
}

void report_adds(const Options& options, Measurement (*add)(std::int64_t, Seconds), const Contender& rival,
                 Target for_one_key, std::optional<Target> for_many) {
  const auto [theirs, one, many] =
      alternate(options, rival, Contender{"adds to one key", std::bind_front(add, 1, options.time)},
                Contender{"adds spread over 1,000 keys", std::bind_front(add, Shop::products, options.time)});
  print_ratio(one, theirs, "times its rate, on one key", for_one_key);
  print_ratio(many, theirs, "times its rate, on 1,000", for_many);
}

void run_counters(const Options& options) {
  print_heading(fmt::format("Adds over HTTP, {} in flight", adds_in_flight_over_http));
  report_adds(options, add_over_http, {"/healthz", std::bind_front(measure_healthz, options.time)},
              at_least(0.8), {});
  print_heading(fmt::format("Adds in process, {} in flight", adds_in_flight_in_process));
  report_adds(options, add_in_process,
              {"redis-benchmark -P 64 -t incr", std::bind_front(redis_benchmark, options.time)}, at_least(2),
              at_least(1));
}

const Benchmark counters_benchmark("counters", run_counters);

}  // namespace
}  // namespace hotrow::bench
