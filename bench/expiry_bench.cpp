// Holds that all fall due in one second, on four instances, while others order another product.
#include <algorithm>
#include <list>
#include <thread>

#include <fmt/core.h>

#include "bench/http_load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

constexpr int holds_due = 200'000;
constexpr int expiring_instances = 4;
constexpr std::int64_t held_product = 2;

void place_holds(const Shop& shop) {
  const Pool pool = shop.open().pool("products").value();
  for (int placed = 0; placed < holds_due;) {
    std::vector<Call<Reservation>> calls;
    for (; calls.size() < 10'000; ++placed)
      calls.push_back(
          pool.reserve(std::move(Order(random_id()).item(held_product).hold(std::chrono::hours(1)))));
    for (Call<Reservation>& call : calls) call.get().value();
  }
}

void expire_on(sql::Engine engine) {
  const Shop shop(engine);
  const auto units_left = [&] {
    return shop.database().integer(fmt::format("SELECT stock FROM product WHERE id = {}", held_product));
  };
  const std::int64_t all_units = units_left();
  place_holds(shop);
  const auto admin = shop.database().connect();
  admin->begin({.idle = std::chrono::minutes(1)});
  admin->run(fmt::format("UPDATE hotrow_reservation SET time_ms = {} - 1000 + time_ms % 1000",
                         admin->dialect().now_ms()));
  std::list<Service> instances;
  std::list<HttpLoad> loads;
  for (int i = 0; i < expiring_instances; ++i) loads.emplace_back(instances.emplace_back(shop).port(), 1);
  admin->commit();

  // One order every few milliseconds, to each instance in turn.
  const auto start = Clock::now();
  std::int64_t orders = 0;
  Seconds slowest{};
  while (units_left() < all_units) {
    for (HttpLoad& load : loads) {
      const auto sent = Clock::now();
      load.ask(reserve_request(hot_key()));
      slowest = std::max<Seconds>(slowest, Clock::now() - sent);
      ++orders;
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }
  const Seconds time = Clock::now() - start;
  shop.confirm_units_taken(orders);
  print_figure(time.count(), "s until all units are back", at_most(10));
  print_figure(slowest.count() * 1000, fmt::format("ms for the slowest of {} orders", orders), at_most(250));
}

void run_expiry(const Options& /*options*/) {
  for (const auto& [engine, server] : servers) {
    print_heading(
        fmt::format("{} holds fall due on {}, with {} instances", holds_due, server, expiring_instances));
    expire_on(engine);
  }
}

const Benchmark expiry_benchmark("expiry", run_expiry);

}  // namespace
}  // namespace hotrow::bench
