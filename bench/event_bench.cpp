// How long an event takes to reach a reader that waits on another instance.
#include <thread>

#include <fmt/core.h>

#include "bench/load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"
#include "net/http_client.hpp"

namespace hotrow::bench {
namespace {

Call<net::HttpResponse> wait_for_event(Loop& loop, net::HttpClient& http, std::uint16_t port,
                                       std::int64_t after) {
  co_await loop.enter();
  const auto url =
      fmt::format("http://127.0.0.1:{}/v1/stock/products/events?after={}&wait_ms=10000", port, after);
  net::HttpRequest request{.endpoint = net::parse_endpoint(Setting("bench"), "url", url, {}),
                           .method = "GET"};
  co_return co_await http.send(std::move(request), Clock::now() + std::chrono::seconds(20));
}

// Timed from before the reservation, so its commit counts too.
Measurement measure_wake_ups(sql::Engine engine, Seconds time) {
  const Shop shop(engine);
  const Service reading(shop);
  const auto pool = shop.open().pool("products").value();
  Loop loop;
  net::HttpClient http(loop);
  Recorder recorder(time);
  for (std::int64_t after = 0;; ++after) {
    auto waiting = wait_for_event(loop, http, reading.port(), after);
    std::this_thread::sleep_for(std::chrono::milliseconds(10 + random_key(30)));
    const std::string id = random_id();
    const auto sent = Clock::now();
    pool.reserve(std::move(Order(id).item(1))).get().value();
    if (waiting.get().value().body.find(id) == std::string::npos)
      recorder.failed("the reader missed an event");
    else if (recorder.succeeded(sent, Clock::now()))
      continue;
    return recorder.finish();
  }
}

void run_events(const Options& options) {
  print_heading("From a reservation to a reader on another instance");
  for (const auto& [engine, server] :
       {std::pair{sql::Engine::mysql, "MariaDB"}, std::pair{sql::Engine::postgres, "PostgreSQL"}}) {
    const auto measurement = measure_wake_ups(engine, options.time);
    print_row(server, measurement);
    print_figure(measurement.p99_ms, "ms at p99", at_most(50));
  }
}

const Benchmark events_benchmark("events", run_events);

}  // namespace
}  // namespace hotrow::bench
