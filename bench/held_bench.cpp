// Orders for a free product, while an admin's transaction holds others and orders for those pile up.
#include <algorithm>

#include <fmt/core.h>

#include "bench/load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

constexpr int in_flight_for_free_product = 32;

struct Holdup {
  std::int64_t rows = 0;  // those after the free product
  int orders = 0;
};

Measurement order_past(Holdup holdup, sql::Engine engine, Seconds time) {
  const Shop shop(engine, "[server]\ndeadline = \"5m\"\n");
  const Pool pool = shop.open().pool("products").value();
  const auto order = [&](std::int64_t key) { return pool.reserve(std::move(Order(random_id()).item(key))); };
  const auto admin = shop.database().connect();
  admin->begin({.idle = std::chrono::minutes(5)});
  for (std::int64_t row = 0; row < holdup.rows; ++row)
    admin->run(fmt::format("UPDATE product SET views = 1 WHERE id = {}", hot_key() + 1 + row));
  std::vector<Call<Reservation>> held_up;
  held_up.reserve(holdup.orders);
  for (int i = 0; i < holdup.orders; ++i) held_up.push_back(order(hot_key() + 1 + i % holdup.rows));
  order(hot_key()).get().value();  // by now all of those have had their first try

  const Measurement taken =
      load_with_calls(in_flight_for_free_product, time, [&] { return order(hot_key()); });
  admin->rollback();
  for (Call<Reservation>& call : held_up) call.get().value();
  shop.confirm_reserved(holdup.orders + 1 + taken.successes);
  print_row(fmt::format("{} orders wait for {} rows", holdup.orders, holdup.rows), taken);
  return taken;
}

void run_held(const Options& options) {
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("A free product on {}, {} in flight", server, in_flight_for_free_product));
    // The best of three, or a slow spell would flatter all the others.
    const auto unhindered = [&, engine = engine] { return order_past({}, engine, options.time); };
    const auto usual = std::ranges::min({unhindered(), unhindered(), unhindered()}, {}, &Measurement::p50_ms);
    for (const Holdup holdup : {Holdup{1, 100}, Holdup{1, 40'000}, Holdup{500, 40'000}}) {
      const Measurement taken = order_past(holdup, engine, options.time);
      print_figure(taken.p50_ms / usual.p50_ms, "times the usual p50", at_most(1.5));
      print_figure(taken.per_second / usual.per_second, "times the usual rate");
    }
  }
}

const Benchmark held_benchmark("held", run_held);

}  // namespace
}  // namespace hotrow::bench
