// A checkout's calls beside hand-written SQL: orders over three pools, holds that are then paid, and a user's
// list.
#include <fmt/core.h>

#include "bench/baseline.hpp"
#include "bench/http_load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

constexpr int open_checkouts = 256;
constexpr std::int64_t wallets = 10'000;
constexpr std::int64_t full_balance = 1'000'000'000;

constexpr std::string_view other_pools = R"(
[stock.coupons]
table = "coupon"
key = "id"
remaining = "units"

[stock.points]
table = "wallet"
key = "id"
remaining = "units"
)";

void create_other_pools(const Shop& shop, sql::Engine engine) {
  for (const auto* table : {"coupon", "wallet"}) {
    shop.database().execute(
        fmt::format("CREATE TABLE {} (id BIGINT PRIMARY KEY, units BIGINT NOT NULL)", table));
    shop.database().execute(fmt::format("INSERT INTO {} SELECT seq + 1, {} FROM {}", table, full_balance,
                                        numbers(engine, wallets)));
  }
}

void confirm_whole_orders(const Shop& shop, std::int64_t orders) {
  shop.confirm_units_taken(orders);
  for (const auto* table : {"coupon", "wallet"})
    confirm(table,
            wallets * full_balance - shop.database().integer(fmt::format("SELECT SUM(units) FROM {}", table)),
            orders);
}

std::string whole_order(const std::string& id, std::int64_t buyer) {
  return fmt::format(R"({{"id":"{0}","user":"{1}","items":[{{"pool":"products","key":1}},)"
                     R"({{"pool":"coupons","key":1}},{{"pool":"points","key":{1}}}]}})",
                     id, buyer);
}

std::string hold_order(const std::string& id, std::int64_t buyer) {
  return fmt::format(R"({{"id":"{}","user":"{}","hold_ms":600000,"items":[{{"key":1}}]}})", id, buyer);
}

constexpr std::string_view insert_event = "INSERT INTO outbox (subject, body) VALUES (?, ?)";
constexpr std::string_view take_product = "UPDATE product SET stock = stock - 1 WHERE id = 1 AND stock >= 1";

// The hot rows come last, so that their locks are kept for the shortest time.
void whole_order_by_hand(PreparedConnection& connection) {
  const std::string id = random_id();
  const std::int64_t buyer = random_key(wallets);
  const std::string body = whole_order(id, buyer);
  connection.run("BEGIN");
  connection.run("UPDATE wallet SET units = units - 1 WHERE id = ? AND units >= 1", {buyer});
  connection.run("INSERT INTO reservation VALUES (?, 'confirmed', ?, ?)", {id, std::to_string(buyer), body});
  connection.run(insert_event, {id, body});
  connection.run("UPDATE coupon SET units = units - 1 WHERE id = 1 AND units >= 1");
  connection.run(take_product);
  connection.run("COMMIT");
}

void hold_and_confirm_by_hand(PreparedConnection& connection) {
  const std::string id = random_id();
  const std::int64_t buyer = random_key(wallets);
  const std::string body = hold_order(id, buyer);
  connection.run("BEGIN");
  connection.run("INSERT INTO reservation VALUES (?, 'held', ?, ?)", {id, std::to_string(buyer), body});
  connection.run(insert_event, {id, body});
  connection.run(take_product);
  connection.run("COMMIT");
  connection.run("BEGIN");
  connection.run("UPDATE reservation SET state = 'confirmed' WHERE id = ? AND state = 'held'", {id});
  connection.run(insert_event, {id, body});
  connection.run("COMMIT");
}

Measurement checkouts_by_hand(sql::Engine engine, const ByHand& checkout, int connections, Seconds time) {
  const Shop shop(engine);
  create_other_pools(shop, engine);
  const auto& database = shop.database();
  database.execute(
      fmt::format("CREATE TABLE reservation (id {0} PRIMARY KEY, state VARCHAR(16), buyer {0}, body TEXT)",
                  id_type(database)));
  database.execute("CREATE INDEX by_buyer ON reservation (buyer)");
  create_outbox(database);
  const Measurement measurement = load_by_hand(database, connections, time, checkout);
  shop.confirm_units_taken(measurement.successes);
  return measurement;
}

Measurement measure_whole_orders(sql::Engine engine, Seconds time) {
  const Shop shop(engine, other_pools);
  create_other_pools(shop, engine);
  const Service service(shop);
  const Measurement measurement = HttpLoad(service.port(), open_checkouts).run(time, [] {
    return http_post("/v1/stock/reserve", whole_order(random_id(), random_key(wallets)));
  });
  confirm_whole_orders(shop, measurement.successes);
  return measurement;
}

// Each connection holds a unit, and then confirms it. The rate is of pairs, and the latencies are of single
// calls.
Measurement measure_holds(sql::Engine engine, Seconds time) {
  const Shop shop(engine);
  const Service service(shop);
  std::vector<std::string> unpaid(open_checkouts);
  std::int64_t holds = 0;
  Measurement measurement =
      HttpLoad(service.port(), open_checkouts).run_each(time, [&](std::size_t connection) {
        std::string& id = unpaid[connection];
        if (!id.empty())
          return http_post("/v1/stock/products/confirm",
                           fmt::format(R"({{"id":"{}"}})", std::exchange(id, {})));
        ++holds;
        id = random_id();
        return http_post("/v1/stock/products/reserve", hold_order(id, random_key(wallets)));
      });
  shop.confirm_units_taken(holds);
  confirm("sales",
          shop.database().integer("SELECT COUNT(*) FROM hotrow_reservation WHERE state = 'confirmed'"),
          measurement.successes - holds);
  measurement.per_second /= 2;
  return measurement;
}

void compare_checkouts(const Options& options, sql::Engine engine, const ByHand& by_hand,
                       Measurement (*through_hotrow)(sql::Engine, Seconds), double target) {
  const auto [theirs, ours] = alternate(
      options, at_best_pool("by hand", std::bind_front(checkouts_by_hand, engine, by_hand), options.time),
      Contender{"hotrow over HTTP, 256 in flight", std::bind_front(through_hotrow, engine, options.time)});
  print_ratio(ours, theirs, "times the rate by hand", at_least(target));
}

void run_checkout(const Options& options) {
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("A hot product, a hot coupon and the buyer's points on {}", server));
    compare_checkouts(options, engine, whole_order_by_hand, measure_whole_orders, 6);
    print_heading(fmt::format("Pairs of hold and confirm on {}", server));
    compare_checkouts(options, engine, hold_and_confirm_by_hand, measure_holds, 8);
  }
}

// Each page is that of a random user, whose reservations lie far apart in the table.
Measurement measure_pages(sql::Engine engine, std::int64_t stored, Seconds time) {
  constexpr std::int64_t each = 20;
  constexpr std::int64_t base = 100'000'000;  // so that all ids and users have the same length
  const std::int64_t users = stored / each;
  const Shop shop(engine);
  const Pool pool = shop.open().pool("products").value();
  const std::string from = numbers(engine, stored);
  shop.database().execute(fmt::format(
      R"(INSERT INTO hotrow_reservation SELECT CONCAT({0} + seq), 'products', 'confirmed', seq, )"
      R"(CONCAT('{{"items":[{{"key":1,"quantity":1}}],"user":"', {0} + seq % {1}, '"}}') FROM {2})",
      base, users, from));
  const std::string user = fmt::format("(seq {} {})", engine == sql::Engine::mysql ? "DIV" : "/", each);
  const std::string number = fmt::format("(seq % {} * {} + {})", each, users, user);
  shop.database().execute(
      fmt::format("INSERT INTO hotrow_listing SELECT CONCAT({0} + {1}), 'products', {2}, 0, CONCAT({0} + "
                  "{2}), 0, 'confirmed', '', 0 FROM {3}",
                  base, user, number, from));
  return load_from_threads(1, time, [&](int) {
    const ReservationQuery query{.user = std::to_string(base + random_key(users) - 1)};
    confirm("reservations on the page", std::ssize(pool.reservations(query).get().value().reservations),
            each);
  });
}

void run_lists(const Options& options) {
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("A page of one user's 20 reservations on {}", server));
    const Measurement few = measure_pages(engine, 10'000, options.time);
    print_row("among ten thousand", few);
    const Measurement many = measure_pages(engine, 10'000'000, options.time);
    print_row("among ten million", many);
    print_figure(many.p50_ms / few.p50_ms, "times the p50 among ten thousand", at_most(3));
  }
}

const Benchmark checkout_benchmark("checkout", run_checkout);
const Benchmark lists_benchmark("lists", run_lists);

}  // namespace
}  // namespace hotrow::bench
