// Orders for a free product, while an admin's transaction locks others and orders for those pile up.
#include <fmt/core.h>

#include "bench/comparison.hpp"
#include "bench/load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

constexpr int in_flight_for_free_product = 32;

struct Blocked {
  std::int64_t rows = 0;  // those after the free product
  int orders = 0;
};

Measurement order_past(Blocked blocked, sql::Engine engine, Seconds time) {
  const Shop shop(engine, "[server]\ndeadline = \"5m\"\n");
  const Pool pool = shop.open().pool("products").value();
  const auto order = [&](std::int64_t key) { return pool.reserve(std::move(Order(random_id()).item(key))); };
  const auto admin = shop.database().connect();
  admin->begin({.idle = std::chrono::minutes(5)});
  for (std::int64_t row = 0; row < blocked.rows; ++row)
    admin->run(fmt::format("UPDATE product SET views = 1 WHERE id = {}", hot_key() + 1 + row));
  std::vector<Call<Reservation>> waiting;
  waiting.reserve(blocked.orders);
  for (int i = 0; i < blocked.orders; ++i) waiting.push_back(order(hot_key() + 1 + i % blocked.rows));
  order(hot_key()).get().value();  // by now all of those have had their first try

  const Measurement taken =
      load_with_calls(in_flight_for_free_product, time, [&] { return order(hot_key()); });
  admin->rollback();
  for (Call<Reservation>& call : waiting) call.get().value();
  shop.confirm_reserved(blocked.orders + 1 + taken.successes);
  return taken;
}

void run_held(const Options& options) {
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("A free product on {}, {} in flight", server, in_flight_for_free_product));
    const auto past = [&, engine = engine](Blocked blocked) {
      return Contender{fmt::format("{} orders wait for {} rows", blocked.orders, blocked.rows),
                       std::bind_front(order_past, blocked, engine, options.time)};
    };
    const auto [usual, one, many] = alternate(options, past({}), past({1, 40'000}), past({500, 40'000}));
    for (const Runs* blocked : {&one, &many}) {
      print_ratio(*blocked, usual, "times the usual p50", at_most(1.5), &Measurement::p50_ms);
      print_ratio(*blocked, usual, "times the usual rate");
    }
  }
}

const Benchmark held_benchmark("held", run_held);

}  // namespace
}  // namespace hotrow::bench
