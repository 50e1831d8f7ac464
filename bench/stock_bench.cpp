// One hot row beside hand-written SQL: under load, alone, on several instances, and read during a sale.
#include <future>
#include <list>
#include <utility>

#include <fmt/core.h>

#include "bench/baseline.hpp"
#include "bench/http_load.hpp"

namespace hotrow::bench {
namespace {

constexpr int http_callers = 256;
constexpr int orders_under_way = 4096;

Measurement reserve_over_http(sql::Engine engine, int in_flight, Seconds time, int instances = 1) {
  const Shop shop(engine);
  std::list<Service> services;
  std::vector<std::uint16_t> ports(instances);
  for (std::uint16_t& port : ports) port = services.emplace_back(shop).port();
  const auto measurement = HttpLoad(ports, in_flight).run(time, [] { return reserve_request(1); });
  shop.confirm_reserved(measurement.successes);
  return measurement;
}

std::string batch_request(int orders) {
  std::string calls;
  for (int i = 0; i < orders; ++i) {
    calls += fmt::format(R"({}{{"method":"POST","path":"/v1/stock/products/reserve","body":{}}})",
                         i == 0 ? "" : ",", order_of(1));
  }
  return http_post("/v1/batch", fmt::format(R"({{"calls":[{}]}})", calls));
}

// A call that failed would show in the tables.
Measurement reserve_in_batches(sql::Engine engine, Seconds time) {
  constexpr int each = 128;
  const Shop shop(engine);
  const Service service(shop);
  const auto measurement = HttpLoad(service.port(), orders_under_way / each)
                               .run(time, [] { return batch_request(each); })
                               .times(each);
  shop.confirm_reserved(measurement.successes);
  return measurement;
}

void run_hot_row(const Options& options) {
  const Seconds time = options.time;
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("One hot row on {}", server));
    const auto [a, b, http, batches, in_process, healthz, floor] =
        alternate(options, at_best_pool(Baseline::a, engine, hot_key, time),
                  at_best_pool(Baseline::b, engine, hot_key, time),
                  Contender{"hotrow over HTTP, 256 in flight",
                            std::bind_front(reserve_over_http, engine, http_callers, time, 1)},
                  Contender{"hotrow through /v1/batch, 4,096 in flight",
                            std::bind_front(reserve_in_batches, engine, time)},
                  Contender{"hotrow in process, 4,096 in flight",
                            std::bind_front(reserve_in_process, engine, hot_key, orders_under_way, time)},
                  Contender{"limit: /healthz, 256 in flight", std::bind_front(measure_healthz, time)},
                  Contender{"limit: the database's floor", std::bind_front(measure_floor, engine, time)});
    print_ratio(http, a, "times A over HTTP", at_least(14));
    print_ratio(batches, a, "times A through /v1/batch", at_least(25));
    print_ratio(in_process, a, "times A in process", at_least(30));
    print_ratio(http, b, "times B over HTTP");
    print_ratio(batches, b, "times B through /v1/batch");
    print_ratio(in_process, b, "times B in process");
    print_ratio(healthz, a, "times A is /healthz");
    print_ratio(floor, a, "times A is the floor");
  }
}

void run_lone(const Options& options) {
  const Seconds time = options.time;
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("A lone request on {}", server));
    const auto [a, b, in_process, http] = alternate(
        options, at_best_pool(Baseline::a, engine, hot_key, time, 1),
        at_best_pool(Baseline::b, engine, hot_key, time, 1),
        Contender{"hotrow in process", std::bind_front(reserve_in_process, engine, hot_key, 1, time)},
        Contender{"hotrow over HTTP", std::bind_front(reserve_over_http, engine, 1, time, 1)});
    print_ratio(in_process, a, "times A's p50 in process", at_most(1.2), &Measurement::p50_ms);
    print_ratio(http, a, "times A's p50 over HTTP", at_most(1.2), &Measurement::p50_ms);
    print_ratio(in_process, b, "times B's p50 in process", {}, &Measurement::p50_ms);
  }
}

void run_instances(const Options& options) {
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("One pool on {}, 256 in flight in all", server));
    const auto on = std::bind_front(reserve_over_http, engine, http_callers, options.time);
    const auto [one, two, four] = alternate(options, Contender{"one instance", std::bind_front(on, 1)},
                                            Contender{"two instances", std::bind_front(on, 2)},
                                            Contender{"four instances", std::bind_front(on, 4)});
    print_ratio(two, one, "times one instance, on two");
    print_ratio(four, one, "times one instance, on four", at_least(0.8));
  }
}

// Gets `path` on 256 connections, while so many buyers order the hot row. The sale outlasts the measurement.
Measurement read_during_sale(sql::Engine engine, Seconds time, std::string_view path, int buyers,
                             std::vector<double>& order_rates) {
  const Shop shop(engine);
  const Service service(shop);
  HttpLoad readers(service.port(), http_callers);
  std::future<Measurement> sale;
  if (buyers > 0) {
    sale = std::async(std::launch::async, [&] {
      return HttpLoad(service.port(), buyers).run(1.05 * time, [] { return reserve_request(1); });
    });
  }
  const Measurement reads = readers.run(time, [&] { return http_get(path); });
  if (buyers == 0) return reads;
  const Measurement orders = sale.get();
  shop.confirm_reserved(orders.successes);
  order_rates.push_back(orders.per_second);
  return reads;
}

void run_levels(const Options& options) {
  constexpr int buyers = 32;
  constexpr std::string_view level = "/v1/stock/products/levels?key=1";
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("Reads of a hot row on {}, 256 in flight", server));
    const auto read = std::bind_front(read_during_sale, engine, options.time);
    std::vector<double> beside_probes;
    std::vector<double> beside_levels;
    const auto [idle, probes, levels] = alternate(
        options,
        Contender{"/healthz with no sale", std::bind_front(read, "/healthz", 0, std::ref(beside_probes))},
        Contender{"/healthz while 32 buyers order",
                  std::bind_front(read, "/healthz", buyers, std::ref(beside_probes))},
        Contender{"levels while 32 buyers order",
                  std::bind_front(read, level, buyers, std::ref(beside_levels))});
    print_ratio(levels, probes, "times /healthz in the same sale");
    print_ratio(levels, idle, "times /healthz with no sale", at_least(0.6));
    print_figure(median(beside_probes), "orders a second beside /healthz");
    print_figure(median(beside_levels), "orders a second beside levels");
  }
}

const Benchmark hot_row_benchmark("stock", run_hot_row);
const Benchmark lone_benchmark("lone", run_lone);
const Benchmark instances_benchmark("instances", run_instances);
const Benchmark levels_benchmark("levels", run_levels);

}  // namespace
}  // namespace hotrow::bench
