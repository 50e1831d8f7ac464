// Adds, with flushes to MariaDB going on, beside the most that the service and Redis can do at all.
#include <cmath>
#include <cstdio>
#include <stdexcept>

#include <fmt/core.h>

#include "bench/http_load.hpp"
#include "bench/load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

constexpr int adds_in_flight_over_http = 256;
constexpr int adds_in_flight_in_process = 3200;  // as many as redis-benchmark has: 50 clients of 64 each

Measurement healthz_over_http(Seconds time) {
  const Shop shop(sql::Engine::mysql);
  const Service service(shop);
  return HttpLoad(service.port(), adds_in_flight_over_http).run(time, [] { return http_get("/healthz"); });
}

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

// It takes a count and not a time, and does about a million a second.
Measurement redis_benchmark(Seconds time) {
  const auto requests = std::to_string(std::llround(time.count() * 1e6));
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

// The target is for one hot key, which is what redis-benchmark increments.
void report_adds(Measurement (*add)(std::int64_t, Seconds), Seconds time, std::string_view rival,
                 const Measurement& theirs, Target target) {
  print_row(rival, theirs);
  for (const std::int64_t keys : {std::int64_t{1}, Shop::products}) {
    const auto ours = add(keys, time);
    print_row(keys == 1 ? "adds to one key" : fmt::format("adds spread over {} keys", keys), ours);
    print_figure(ours.per_second / theirs.per_second, fmt::format("times {}", rival),
                 keys == 1 ? std::optional(target) : std::nullopt);
  }
}

void run_counters(const Options& options) {
  const auto time = options.time;
  print_heading(fmt::format("Adds over HTTP, {} in flight", adds_in_flight_over_http));
  report_adds(add_over_http, time, "/healthz", healthz_over_http(time), at_least(0.8));
  print_heading(fmt::format("Adds in process, {} in flight", adds_in_flight_in_process));
  report_adds(add_in_process, time, "redis-benchmark -P 64 -t incr", redis_benchmark(time), at_least(2));
}

const Benchmark counters_benchmark("counters", run_counters);

}  // namespace
}  // namespace hotrow::bench
