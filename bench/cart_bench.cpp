// Carts of four products, while other writers keep each product locked in short transactions.
#include <thread>

#include <fmt/core.h>

#include "bench/comparison.hpp"
#include "bench/load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

constexpr std::int64_t cart_products = 4;
constexpr int cart_buyers = 8;
constexpr sql::Timeouts patient_writer{.lock_wait = std::chrono::seconds(50)};

// Six writers for each product. Each takes the shared lock that InnoDB takes for a foreign key's check.
std::vector<std::jthread> start_writers(const Shop& shop) {
  std::vector<std::jthread> writers;
  writers.reserve(6 * cart_products);
  for (std::int64_t writer = 0; writer < 6 * cart_products; ++writer) {
    writers.emplace_back([&shop, key = 1 + writer % cart_products](const std::stop_token& stop) {
      const auto connection = shop.database().connect();
      const bool is_mysql = connection->dialect().engine() == sql::Engine::mysql;
      // PostgreSQL lets shared locks overtake a writer for ever, so there they are exclusive and shorter.
      while (!stop.stop_requested()) {
        connection->begin(patient_writer);
        connection->run(fmt::format("SELECT 1 FROM product WHERE id = {} {}", key,
                                    is_mysql ? "LOCK IN SHARE MODE" : "FOR UPDATE"));
        std::this_thread::sleep_for(std::chrono::milliseconds(is_mysql ? 50 : 10));
        connection->commit();
      }
    });
  }
  return writers;
}

Measurement carts_by_hand(sql::Engine engine, Seconds time) {
  const Shop shop(engine);
  std::vector<std::unique_ptr<sql::Connection>> connections(cart_buyers);
  for (auto& connection : connections) connection = shop.database().connect();
  const auto writers = start_writers(shop);
  const Measurement taken = load_from_threads(cart_buyers, time, [&](int buyer) {
    sql::Pipeline updates;
    for (std::int64_t key = 1; key <= cart_products; ++key)
      updates.add(fmt::format("UPDATE product SET stock = stock - 1 WHERE id = {} AND stock >= 1", key));
    connections[buyer]->begin(patient_writer);
    connections[buyer]->commit(std::move(updates));
  });
  shop.confirm_units_taken(taken.successes * cart_products);
  return taken;
}

Measurement carts_through_hotrow(sql::Engine engine, Seconds time) {
  const Shop shop(engine);
  const Pool pool = shop.open().pool("products").value();
  const auto writers = start_writers(shop);
  const Measurement taken = load_with_calls(cart_buyers, time, [&] {
    Order order(random_id());
    for (std::int64_t key = 1; key <= cart_products; ++key) order.item(key);
    return pool.reserve(std::move(order));
  });
  shop.confirm_units_taken(taken.successes * cart_products);
  return taken;
}

void run_cart(const Options& options) {
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("Carts among other writers on {}, {} in flight", server, cart_buyers));
    const auto [theirs, ours] = alternate(
        options, Contender{"by hand, in key order", std::bind_front(carts_by_hand, engine, 2 * options.time)},
        Contender{"hotrow", std::bind_front(carts_through_hotrow, engine, 2 * options.time)});
    print_ratio(ours, theirs, "times the hand-written rate");
    print_figure(std::ranges::max(ours, {}, &Measurement::p99_ms).p99_ms, "ms at the worst p99",
                 at_most(3000));
  }
}

const Benchmark cart_benchmark("cart", run_cart);

}  // namespace
}  // namespace hotrow::bench
