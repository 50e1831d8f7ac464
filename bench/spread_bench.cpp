// Where combining has the least to gain: many keys, a database that is far away, and tables that are full.
#include <optional>

#include <fmt/core.h>

#include "bench/baseline.hpp"
#include "bench/delayed_database.hpp"
#include "bench/load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

// A cannot use more connections than there are requests in flight.
void report_keys(const Options& options, sql::Engine engine, const Keys& keys) {
  const Seconds time = options.time / 2;
  const auto ours = std::bind_front(reserve_in_process, engine, keys);
  const auto [a_few, few, a_many, many] =
      alternate(options, at_best_pool(Baseline::a, engine, keys, time, 16),
                Contender{"hotrow in process, 16 in flight", std::bind_front(ours, 16, time)},
                at_best_pool(Baseline::a, engine, keys, time),
                Contender{"hotrow in process, 1,024 in flight", std::bind_front(ours, 1024, time)});
  print_ratio(few, a_few, "times A, 16 in flight", at_least(1));
  print_ratio(many, a_many, "times A, 1,024 in flight", at_least(1));
}

void run_keys(const Options& options) {
  for (const auto& [engine, server] : servers) {
    for (const bool is_far : {false, true}) {
      std::optional<DelayedDatabase> delayed;
      if (is_far) delayed.emplace(engine, std::chrono::microseconds(500));
      for (const auto& [name, keys] : {std::pair("Uniform", uniform_keys(Shop::products)),
                                       std::pair("Zipf", zipf_keys(Shop::products))}) {
        print_heading(fmt::format("{} keys on {}{}", name, server, is_far ? ", 0.5 ms away" : ""));
        report_keys(options, engine, keys);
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
}

void write_dirty_pages(const support::ScratchDatabase& database) {
  const bool mysql = database.dialect().engine() == sql::Engine::mysql;
  database.execute(mysql ? "FLUSH TABLES hotrow_reservation FOR EXPORT; UNLOCK TABLES" : "CHECKPOINT");
}

// Random ids come last, since they leave the cache full of pages to write. A starts on a clean cache, and
// hotrow runs for long enough to fill it.
void report_stored(const Options& options, sql::Engine engine, std::int64_t count) {
  constexpr int in_flight = 4096;
  const Seconds time = options.time;
  const Shop shop(engine);
  shop.open();
  store_reservations(shop, count);
  write_dirty_pages(shop.database());
  create_outbox(shop.database());
  std::int64_t orders = 0;
  const auto counted = [&](Measurement measurement) {
    shop.confirm_units_taken(orders += measurement.successes);
    return measurement;
  };
  const auto [empty, ordered] =
      alternate(options,
                Contender{"ids in time order, on empty tables",
                          [&] { return Shop(engine).reserve(hot_key, in_flight, time, time_ordered_id); }},
                Contender{"ids in time order",
                          [&] { return counted(shop.reserve(hot_key, in_flight, time, time_ordered_id)); }});
  print_ratio(ordered, empty, "times the rate on empty tables", at_least(0.8));

  const auto by_hand = [&](int connections, Seconds each) {
    write_dirty_pages(shop.database());
    return counted(load_by_hand(shop.database(), connections, each, [](PreparedConnection& connection) {
      reserve_by_hand(connection, "INSERT INTO hotrow_reservation VALUES (?, 'products', 'confirmed', 0, ?)",
                      hot_key());
    }));
  };
  const auto [a, random] =
      alternate(options, at_best_pool("A, random ids", by_hand, time),
                Contender{"random ids", [&] { return counted(shop.reserve(hot_key, in_flight, 3 * time)); }});
  print_ratio(random, a, "times A on the same tables", at_least(5));
}

void run_stored(const Options& options) {
  const std::int64_t count = 10 * options.requests;
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("{} stored on {}, 4,096 in flight", count, server));
    report_stored(options, engine, count);
  }
}

const Benchmark keys_benchmark("keys", run_keys);
const Benchmark stored_benchmark("stored", run_stored);

}  // namespace
}  // namespace hotrow::bench
