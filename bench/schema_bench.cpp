// Pools on an application's own schema, beside hand-written SQL: a hot row with a ledger, and any two seats.
#include <thread>

#include <fmt/format.h>

#include "bench/baseline.hpp"
#include "bench/http_load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

constexpr int orders_in_flight = 256;
constexpr std::int64_t hall_seats = 50'000;
// Each order makes the ledger's sum slower, and uses seats up. So both sides place the same number of orders.
constexpr std::int64_t ledger_orders = 2'000;
constexpr std::int64_t seat_orders = 4'000;

constexpr std::string_view schema_pools = R"toml(
[stock.salable]
table = "product"
key = "id"
available = "t.stock + (SELECT COALESCE(SUM(quantity), 0) FROM movement WHERE product = t.id)"
write = "INSERT INTO movement (product, quantity, order_id) SELECT row_key, -taken, id FROM :lines WHERE taken <> 0"

[stock.seats]
table = "seat"
key = "id"
status = { column = "state", available = "FREE", sold_out = "SOLD" }
any = { by = "concert", order = "id" }
record = { table = "ticket", values = { seat = ":key", order_id = ":id" } }
)toml";

void create_schema(const Shop& shop, sql::Engine engine) {
  const auto& database = shop.database();
  const auto* serial = engine == sql::Engine::mysql ? "BIGINT AUTO_INCREMENT" : "BIGSERIAL";
  database.execute(fmt::format(
      "CREATE TABLE movement (id {} PRIMARY KEY, product BIGINT, quantity INT, order_id VARCHAR(40))",
      serial));
  database.execute("CREATE INDEX movement_sum ON movement (product, quantity)");
  database.execute("CREATE TABLE seat (id BIGINT PRIMARY KEY, concert INT, state VARCHAR(8))");
  database.execute(
      fmt::format("INSERT INTO seat SELECT seq, 1, 'FREE' FROM {}", numbers(engine, hall_seats)));
  database.execute("CREATE INDEX seat_free ON seat (concert, state, id)");
  database.execute(
      fmt::format("CREATE TABLE ticket (id {} PRIMARY KEY, seat BIGINT, order_id VARCHAR(40))", serial));
  database.execute(engine == sql::Engine::mysql ? "ANALYZE TABLE seat" : "ANALYZE seat");
}

void take_from_ledger(PreparedConnection& connection) {
  connection.run("BEGIN");
  connection.run("SELECT stock FROM product WHERE id = 1 FOR UPDATE");
  connection.run("SELECT COALESCE(SUM(quantity), 0) FROM movement WHERE product = 1");
  connection.run("INSERT INTO movement (product, quantity, order_id) VALUES (1, -1, ?)", {random_id()});
  connection.run("COMMIT");
}

void take_two_seats(PreparedConnection& connection) {
  const std::string id = random_id();
  connection.run("BEGIN");
  const auto seats = connection.run(
      "SELECT id FROM seat WHERE concert = 1 AND state = 'FREE' ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED");
  connection.run("UPDATE seat SET state = 'SOLD' WHERE id IN (?, ?)", {seats.at(0), seats.at(1)});
  connection.run("INSERT INTO ticket (seat, order_id) VALUES (?, ?), (?, ?)", {seats[0], id, seats[1], id});
  connection.run("COMMIT");
}

struct Workload {
  std::string_view title;
  std::int64_t orders = 0;
  void (*by_hand)(PreparedConnection&) = nullptr;
  std::string_view path;
  std::string_view line;
  std::string_view count_orders;
};

Measurement place_by_hand(const Workload& workload, sql::Engine engine, int connections) {
  const Shop shop(engine);
  create_schema(shop, engine);
  const auto pool = open_pool(shop.database(), connections);
  const auto start = Clock::now();
  {
    std::vector<std::jthread> threads;
    threads.reserve(pool.size());
    for (const auto& connection : pool) {
      threads.emplace_back([&] {
        for (std::int64_t left = workload.orders / connections; left > 0; --left)
          workload.by_hand(*connection);
      });
    }
  }
  const double rate = static_cast<double>(workload.orders) / Seconds(Clock::now() - start).count();
  confirm("orders", shop.database().integer(std::string(workload.count_orders)), workload.orders);
  return {.per_second = rate};
}

Measurement place_over_http(const Workload& workload, sql::Engine engine) {
  const Shop shop(engine, schema_pools);
  create_schema(shop, engine);
  const Service service(shop);
  const Seconds time = HttpLoad(service.port(), orders_in_flight).send_all(workload.orders, [&] {
    return http_post(workload.path, fmt::format(R"({{"id":"{}","items":[{}]}})", random_id(), workload.line));
  });
  confirm("orders", shop.database().integer(std::string(workload.count_orders)), workload.orders);
  return {.per_second = static_cast<double>(workload.orders) / time.count()};
}

void run_schemas(const Options& options) {
  const std::array workloads{
      Workload{"A hot row with a ledger", ledger_orders, take_from_ledger, "/v1/stock/salable/reserve",
               R"({"key":1})", "SELECT COUNT(*) FROM movement"},
      Workload{"Any 2 of 50,000 seats", seat_orders, take_two_seats, "/v1/stock/seats/reserve",
               R"({"any":{"concert":1},"quantity":2})",
               "SELECT COUNT(DISTINCT seat) - COUNT(DISTINCT order_id) FROM ticket"}};
  for (const auto& [engine, server] : servers) {
    for (const Workload& workload : workloads) {
      print_heading(fmt::format("{} on {}, {} orders", workload.title, server, workload.orders));
      const auto by_hand = [&, engine = engine](int connections, Seconds /*time*/) {
        return place_by_hand(workload, engine, connections);
      };
      const auto [theirs, ours] = alternate(
          options, at_best_pool("by hand", by_hand, options.time, 8),
          Contender{"hotrow over HTTP, 256 in flight", std::bind_front(place_over_http, workload, engine)});
      print_ratio(ours, theirs, "times the rate by hand", at_least(5));
    }
  }
}

const Benchmark schemas_benchmark("schemas", run_schemas);

}  // namespace
}  // namespace hotrow::bench
