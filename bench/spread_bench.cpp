// Where combining has the least to gain: many keys, a database that is far away, and tables that are full.
#include <map>
#include <optional>

#include <fmt/core.h>

#include "bench/baseline.hpp"
#include "bench/delayed_database.hpp"
#include "bench/load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

Measurement reserve_keys(const Shop& shop, const Keys& keys, int in_flight, Seconds time) {
  const auto measurement = shop.reserve(keys, in_flight, time);
  shop.confirm_units_taken(measurement.successes);
  return measurement;
}

// A cannot use more connections than there are requests in flight.
void report_keys(sql::Engine engine, const Keys& keys, Seconds time) {
  std::map<int, double> a_by_pool;
  for (const int connections : {4, 16, 64})
    a_by_pool[connections] = measure_baseline(Baseline::a, engine, connections, keys, time).per_second;
  for (const int in_flight : {16, 128, 1024}) {
    double a = 0;
    for (const auto& [connections, rate] : a_by_pool) a = connections <= in_flight ? std::max(a, rate) : a;
    const auto ours = reserve_keys(Shop(engine), keys, in_flight, time);
    print_row(fmt::format("hotrow in process, {} in flight", in_flight), ours);
    print_figure(ours.per_second / a, "times A's rate at its best pool size", at_least(1));
  }
}

void run_keys(const Options& options) {
  for (const auto& [engine, server] : servers) {
    for (const bool is_far : {false, true}) {
      std::optional<DelayedDatabase> delayed;
      if (is_far) delayed.emplace(engine, std::chrono::microseconds(500));
      for (const auto& [name, keys] : {std::pair("Uniform", uniform_keys(Shop::products)),
                                       std::pair("Zipf", zipf_keys(Shop::products))}) {
        print_heading(fmt::format("{} keys on {}{}", name, server, is_far ? ", 0.5 ms away" : ""));
        report_keys(engine, keys, options.time / 2);
      }
    }
  }
}

// Their ids are spread evenly over those of random_id(), and go in in order, which is quicker.
void store_reservations(const Shop& shop, std::int64_t count) {
  const auto& database = shop.database();
  const bool mysql = database.dialect().engine() == sql::Engine::mysql;
  const auto* numbers =
      mysql ? "(SELECT seq AS n FROM seq_0_to_{}) AS numbers" : "generate_series(0::BIGINT, {}) AS n";
  database.execute(fmt::format(
      "INSERT INTO hotrow_reservation (id, pool, state, time_ms, body) "
      "SELECT CONCAT(LPAD(LOWER({}(n * {})), 12, '0'), REPEAT('0', 20)), 'products', 'confirmed', n, "
      R"('{{"items":[{{"key":1,"quantity":1}}]}}' FROM {})",
      mysql ? "HEX" : "TO_HEX", (std::int64_t{1} << 48) / count,
      fmt::format(fmt::runtime(numbers), count - 1)));
  if (!mysql) database.execute("VACUUM ANALYZE hotrow_reservation");
  if (!mysql) database.execute("CHECKPOINT");
}

void run_stored(const Options& options) {
  const std::int64_t count = 10 * options.requests;
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("One hot row on {}, 4,096 in flight", server));
    const auto empty = reserve_keys(Shop(engine), hot_key, 4096, options.time);
    print_row("on empty tables", empty);
    const Shop shop(engine);
    shop.open();
    store_reservations(shop, count);
    const auto full = reserve_keys(shop, hot_key, 4096, options.time);
    print_row(fmt::format("with {} reservations stored", count), full);
    print_figure(full.per_second / empty.per_second, "times the rate", at_least(0.8));
  }
}

const Benchmark keys_benchmark("keys", run_keys);
const Benchmark stored_benchmark("stored", run_stored);

}  // namespace
}  // namespace hotrow::bench
