// What real shops add to a plain pool: every setting, a sale that most buyers lose, and order transitions.
#include <atomic>

#include <fmt/core.h>

#include "bench/baseline.hpp"
#include "bench/delayed_database.hpp"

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
    const auto [plain, full] = alternate(
        options,
        Contender{"a plain pool",
                  std::bind_front(reserve_in_process, engine, hot_key, shop_in_flight, options.time)},
        Contender{"every setting but the gate",
                  std::bind_front(reserve_with_every_setting, engine, options.time)});
    print_ratio(full, plain, "times the plain pool's rate", at_least(0.6));
  }
}

// 100,000 buyers meet 1,000 units, through four clients in this process. The rate is of answers.
Measurement sell_out(sql::Engine engine, bool gate) {
  constexpr int buyers = 100'000;
  constexpr int units = 1000;
  const Shop shop(
      engine,
      fmt::format("[stock.sale]\ntable = 'product'\nkey = 'id'\nremaining = 'stock'\ngate = {}", gate));
  shop.database().execute(fmt::format("UPDATE product SET stock = {} WHERE id = 1", units));
  const auto open = [&] { return shop.open().pool("sale").value(); };
  const std::array instances{open(), open(), open(), open()};
  std::atomic<int> arrived = 0;
  std::atomic<int> refused = 0;
  std::latch answered(buyers);
  const std::function<void(const Pool&)> buy = [&](const Pool& pool) {
    if (arrived++ >= buyers) return;
    pool.reserve(Order(random_id()).item(1)).then([&](const Result<Reservation>& result) {
      refused += !result && result.error().code == Code::sold_out;
      buy(pool);
      answered.count_down();
    });
  };
  const auto start = Clock::now();
  for (int i = 0; i < shop_in_flight; ++i) buy(instances.at(i % instances.size()));
  answered.wait();
  const Seconds taken = Clock::now() - start;
  confirm("reservations", shop.database().integer("SELECT COUNT(*) FROM hotrow_reservation"), units);
  confirm("refusals", buyers - units, refused);
  return {.per_second = buyers / taken.count()};
}

void run_gate(const Options& options) {
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("A sale that 99% lose, on {} 0.5 ms away", server));
    const DelayedDatabase delayed(engine, std::chrono::microseconds(500));
    const auto [without, with] = alternate(
        options, Contender{"four instances without the gate", std::bind_front(sell_out, engine, false)},
        Contender{"four instances with it", std::bind_front(sell_out, engine, true)});
    print_ratio(with, without, "times the answers without it", at_least(2));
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
    const auto apply = [](PreparedConnection& connection) {
      const std::int64_t id = next();
      connection.run("BEGIN");
      connection.run(
          "UPDATE orders SET status = 0, version = version + 1, actor = 'store' WHERE id = ? AND status = 0",
          {id});
      connection.run("INSERT INTO history (order_id, action, actor) VALUES (?, 'touch', 'store')", {id});
      connection.run("INSERT INTO outbox (body) VALUES (?)",
                     {fmt::format(R"({{"key":{},"from":"open","to":"open"}})", id)});
      connection.run("COMMIT");
    };
    return confirmed(load_by_hand(database, connections, time, apply), "history");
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
    const auto by_hand = [engine = engine](int connections, Seconds time) {
      return Orders(engine).by_hand(connections, time);
    };
    const auto through_hotrow = [&, engine = engine] { return Orders(engine).through_hotrow(options.time); };
    const auto [theirs, ours] = alternate(options, at_best_pool("by hand", by_hand, options.time),
                                          Contender{"hotrow in process, 256 in flight", through_hotrow});
    print_ratio(ours, theirs, "times the rate by hand", at_least(3));
  }
}

const Benchmark settings_benchmark("settings", run_settings);
const Benchmark gate_benchmark("gate", run_gate);
const Benchmark transitions_benchmark("transitions", run_transitions);

}  // namespace
}  // namespace hotrow::bench
