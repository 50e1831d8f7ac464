// What it costs to watch an instance, and how soon one is ready.
#include <algorithm>
#include <future>
#include <vector>

#include <fmt/core.h>

#include "bench/comparison.hpp"
#include "bench/http_load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

constexpr auto keys_config = R"(
[server.keys]
support = { key = "7c1f0e9a5b3d48c2a6e4f8d0b2c9a1e3", role = "read" }
shop = { key = "2d8b6a4c0e9f47d1b3a5c7e9f1d3b5a7", role = "write" }
)";

// As an application in production sends it.
std::string with_key_and_trace(std::string request) {
  return request.insert(request.find("\r\n"),
                        "\r\nAuthorization: Bearer 2d8b6a4c0e9f47d1b3a5c7e9f1d3b5a7"
                        "\r\ntraceparent: 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01");
}

// A dashboard, and a scraper far more eager than Prometheus, each once a second.
void watch_until(std::uint16_t port, const std::shared_future<void>& ended) {
  HttpLoad connection(port, 1);
  do {
    connection.ask(with_key_and_trace(http_get("/dashboard/overview")));
    if (ended.wait_for(Seconds(0.5)) == std::future_status::ready) return;
    connection.ask(with_key_and_trace(http_get("/metrics")));
  } while (ended.wait_for(Seconds(0.5)) != std::future_status::ready);
}

Measurement reserve_hot_row(bool is_watched, Seconds time) {
  const Shop shop(sql::Engine::mysql, is_watched ? keys_config : "");
  const Service service(shop);
  std::future<void> watcher;
  std::promise<void> ended;  // after `watcher`, so that an exception ends it too
  if (is_watched)
    watcher = std::async(std::launch::async, watch_until, service.port(), ended.get_future().share());
  const auto measurement = HttpLoad(service.port(), 256).run(time, [is_watched] {
    return is_watched ? with_key_and_trace(reserve_request(1)) : reserve_request(1);
  });
  ended.set_value();
  if (is_watched) watcher.get();
  shop.confirm_reserved(measurement.successes);
  return measurement;
}

void report_watched_rate(const Options& options) {
  print_heading("One hot row on MariaDB over HTTP");
  const auto [alone, watched] = alternate(
      options, Contender{"with nobody watching", std::bind_front(reserve_hot_row, false, options.time)},
      Contender{"with keys, traces, a dashboard and a scraper",
                std::bind_front(reserve_hot_row, true, options.time)});
  print_ratio(watched, alone, "times the rate", at_least(0.95));
}

double ms_until_ready(const Shop& shop) {
  const auto start = Clock::now();
  const Service service(shop);
  HttpLoad(service.port(), 1).ask(http_get("/readyz"));
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

void report_start() {
  print_heading("From starting serve until /readyz succeeds");
  const Shop shop(sql::Engine::mysql);
  print_figure(ms_until_ready(shop), "ms the first time, with migration", at_most(200));
  std::vector<double> restarts(9);
  std::ranges::generate(restarts, [&] { return ms_until_ready(shop); });
  print_figure(median(restarts), "ms after that, median of 9", at_most(200));
}

void run_watched(const Options& options) {
  report_watched_rate(options);
  report_start();
}

const Benchmark watched_benchmark("watched", run_watched);

}  // namespace
}  // namespace hotrow::bench
