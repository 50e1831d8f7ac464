// What real shops add to a plain pool: every setting, a sale that most buyers lose, and order transitions.
#include <atomic>

#include <fmt/core.h>

#include "bench/load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

constexpr int shop_in_flight = 256;

constexpr std::string_view every_setting = R"(
[stock.skus]
table = "sku"
key = ["store", "code"]
on_hand = "stock"
held = "locked"
where = "deleted_at IS NULL"
opens_at = "opens_at"
closes_at = "closes_at"
per_user = 1
sold = "sold"
touch = "updated_at"
version = "version"
status = { column = "status", available = "ON", sold_out = "OFF" }
include = ["name", "price"]
record = { table = "sale", values = { ref = ":id", buyer = ":user", sold_at = ":now" } }
retain = "90d"
)";

Measurement reserve_plainly(sql::Engine engine, Seconds time) {
  const Shop shop(engine);
  const auto measurement = shop.reserve(hot_key, shop_in_flight, time);
  shop.confirm_reserved(measurement.successes);
  return measurement;
}

Measurement reserve_with_every_setting(sql::Engine engine, Seconds time) {
  const Shop shop(engine, every_setting);
  const auto& database = shop.database();
  database.execute(
      "CREATE TABLE sku (store INT, code VARCHAR(9), stock BIGINT, locked BIGINT, sold BIGINT, version "
      "BIGINT, "
      "status VARCHAR(9), name TEXT, price DECIMAL(9, 2), opens_at TIMESTAMP NULL, closes_at TIMESTAMP NULL, "
      "updated_at TIMESTAMP NULL, deleted_at TIMESTAMP NULL, PRIMARY KEY (store, code))");
  database.execute(
      "INSERT INTO sku VALUES (1, 'a', 1000000000, 0, 0, 0, 'ON', 'Tea', 4.5, now(), NULL, NULL, NULL)");
  database.execute("UPDATE sku SET opens_at = opens_at - INTERVAL '1' DAY");
  database.execute(
      "CREATE TABLE sale (id SERIAL PRIMARY KEY, ref VARCHAR(32), buyer VARCHAR(32), sold_at TIMESTAMP)");
  const auto pool = shop.open().pool("skus").value();
  const auto measurement = load_with_calls(shop_in_flight, time, [&] {
    return pool.reserve(Order(random_id()).item({1, "a"}).user(random_id()));
  });
  confirm("units sold", database.integer("SELECT sold FROM sku"), measurement.successes);
  confirm("records", database.integer("SELECT COUNT(*) FROM sale"), measurement.successes);
  return measurement;
}

void run_settings(const Options& options) {
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("Settings on {}, 256 in flight", server));
    const auto plain = reserve_plainly(engine, options.time);
    print_row("a plain pool", plain);
    const auto full = reserve_with_every_setting(engine, options.time);
    print_row("every setting but the gate", full);
    print_figure(full.per_second / plain.per_second, "times the plain pool's rate", at_least(0.5));
  }
}

// Answers a second, when 100,000 buyers meet 100 units.
double sell_out(sql::Engine engine, bool gate) {
  constexpr int buyers = 100'000;
  const Shop shop(
      engine,
      fmt::format("[stock.sale]\ntable = 'product'\nkey = 'id'\nremaining = 'stock'\ngate = {}", gate));
  shop.database().execute("UPDATE product SET stock = 100 WHERE id = 1");
  const auto pool = shop.open().pool("sale").value();
  std::atomic<int> arrived = 0;
  std::atomic<int> refused = 0;
  std::latch answered(buyers);
  const std::function<void()> buy = [&] {
    if (arrived++ >= buyers) return;
    pool.reserve(Order(random_id()).item(1)).then([&](const Result<Reservation>& result) {
      refused += !result && result.error().code == Code::sold_out;
      buy();
      answered.count_down();
    });
  };
  const auto start = Clock::now();
  for (int i = 0; i < shop_in_flight; ++i) buy();
  answered.wait();
  const Seconds taken = Clock::now() - start;
  confirm("reservations", shop.database().integer("SELECT COUNT(*) FROM hotrow_reservation"), 100);
  confirm("refusals", buyers - 100, refused);
  return buyers / taken.count();
}

void run_gate(const Options&) {
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("100 units, 100,000 buyers on {}", server));
    const double without = sell_out(engine, false);
    const double with = sell_out(engine, true);
    print_figure(without, "answers a second without the gate");
    print_figure(with, "answers a second with it");
    print_figure(with / without, "times the rate");
  }
}

// Orders that are advanced from state 0 to state 0, so that every transition wins and none runs out.
class Orders {
 public:
  static constexpr std::int64_t count = 50'000;

  explicit Orders(sql::Engine engine)
      : shop_(engine, R"([workflows.orders]
                         table = "orders"
                         key = "id"
                         column = "status"
                         states = { open = 0 }
                         version = "version"
                         actions.touch = { from = "open", to = "open", set = { actor = ":actor" } })") {
    shop_.database().execute(
        "CREATE TABLE orders (id BIGINT PRIMARY KEY, status INT, version INT, actor VARCHAR(9))");
    shop_.database().execute(
        fmt::format("INSERT INTO orders SELECT (a.id - 1) * {0} + b.id, 0, 0, NULL "
                    "FROM product a, product b WHERE a.id <= {1}",
                    Shop::products, count / Shop::products));
    shop_.database().execute(engine == sql::Engine::mysql ? "ANALYZE TABLE orders" : "ANALYZE orders");
  }

  Measurement through_hotrow(Seconds time) const {
    const auto orders = shop_.open().workflow("orders").value();
    return confirmed(
        load_with_calls(shop_in_flight, time,
                        [&] { return orders.apply(Transition(next(), "touch").actor("store")); }),
        "hotrow_transition");
  }

  // The same work: a guarded UPDATE, a row of history and a row of outbox.
  Measurement by_hand(int connections, Seconds time) const {
    const auto& database = shop_.database();
    database.execute(
        "CREATE TABLE history (id SERIAL PRIMARY KEY, order_id BIGINT, action VARCHAR(9), actor VARCHAR(9))");
    database.execute("CREATE INDEX history_order ON history (order_id)");
    database.execute("CREATE TABLE outbox (id SERIAL PRIMARY KEY, body TEXT)");
    std::vector<std::unique_ptr<sql::Connection>> pool(connections);
    for (auto& connection : pool) connection = database.connect();
    const auto apply = [&](int thread) {
      sql::Connection& connection = *pool[thread];
      const auto id = next();
      connection.run("BEGIN");
      connection.run(fmt::format(
          "UPDATE orders SET status = 0, version = version + 1, actor = 'store' WHERE id = {} AND status = 0",
          id));
      connection.run(
          fmt::format("INSERT INTO history (order_id, action, actor) VALUES ({}, 'touch', 'store')", id));
      connection.run(
          fmt::format(R"(INSERT INTO outbox (body) VALUES ('{{"key":{},"from":"open","to":"open"}}'))", id));
      connection.run("COMMIT");
    };
    return confirmed(load_from_threads(connections, time, apply), "history");
  }

 private:
  static std::int64_t next() { return random_key(count); }

  Measurement confirmed(Measurement measurement, const std::string& history) const {
    confirm("versions", shop_.database().integer("SELECT SUM(version) FROM orders"), measurement.successes);
    confirm("history", shop_.database().integer("SELECT COUNT(*) FROM " + history), measurement.successes);
    return measurement;
  }

  Shop shop_;
};

void run_transitions(const Options& options) {
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("Transitions of 50,000 orders on {}", server));
    Measurement best;
    for (const int connections : {4, 16, 64}) {
      const auto measurement = Orders(engine).by_hand(connections, options.time / 2);
      if (measurement.per_second > best.per_second) best = measurement;
    }
    print_row("by hand, at its best pool size", best);
    const auto ours = Orders(engine).through_hotrow(options.time);
    print_row("hotrow in process, 256 in flight", ours);
    print_figure(ours.per_second / best.per_second, "times the rate by hand", at_least(3));
  }
}

const Benchmark settings_benchmark("settings", run_settings);
const Benchmark gate_benchmark("gate", run_gate);
const Benchmark transitions_benchmark("transitions", run_transitions);

}  // namespace
}  // namespace hotrow::bench
