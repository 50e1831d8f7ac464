#include "bench/baseline.hpp"

#include <memory>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "bench/load.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

constexpr std::string_view mysql_procedure = R"(
  CREATE PROCEDURE reserve(product_id BIGINT, order_id VARBINARY(255), order_body TEXT)
  BEGIN
    START TRANSACTION;
    UPDATE product SET stock = stock - 1 WHERE id = product_id AND stock >= 1;
    IF ROW_COUNT() = 1 THEN
      INSERT INTO reservation VALUES (order_id, 'confirmed', order_body);
      INSERT INTO outbox (subject, body) VALUES (order_id, order_body);
    END IF;
    COMMIT;
  END)";

constexpr std::string_view postgres_statement = R"(
  PREPARE reserve(BIGINT, TEXT, TEXT) AS
  WITH taken AS (UPDATE product SET stock = stock - 1 WHERE id = $1 AND stock >= 1 RETURNING id),
       reserved AS (INSERT INTO reservation SELECT $2, 'confirmed', $3 FROM taken)
  INSERT INTO outbox (subject, body) SELECT $2, $3 FROM taken)";

void create_baseline_tables(const support::ScratchDatabase& database) {
  const bool mysql = database.dialect().engine() == sql::Engine::mysql;
  const auto* id = mysql ? "VARBINARY(255)" : R"(TEXT COLLATE "C")";
  const auto* serial = mysql ? "BIGINT AUTO_INCREMENT" : "BIGSERIAL";
  database.execute(
      fmt::format("CREATE TABLE reservation (id {} PRIMARY KEY, state VARCHAR(16), body TEXT)", id));
  database.execute(fmt::format("CREATE TABLE outbox (id {} PRIMARY KEY, subject {}, body TEXT)", serial, id));
  if (mysql) database.execute(std::string(mysql_procedure));
}

std::unique_ptr<sql::Connection> connect_buyer(const support::ScratchDatabase& database) {
  auto connection = database.connect();
  if (database.dialect().engine() == sql::Engine::postgres) connection->run(std::string(postgres_statement));
  return connection;
}

// Stock never runs out, so A need not look at how many rows its UPDATE changed. The tables are checked after.
void reserve_by_hand(Baseline baseline, sql::Connection& connection, std::int64_t product) {
  const auto id = random_id();
  const auto body =
      fmt::format(R"({{"id":"{}","state":"confirmed","items":[{{"key":{},"quantity":1}}]}})", id, product);
  if (baseline == Baseline::b) {
    const auto* verb = connection.dialect().engine() == sql::Engine::mysql ? "CALL" : "EXECUTE";
    return connection.run(fmt::format("{} reserve({}, '{}', '{}')", verb, product, id, body));
  }
  connection.run("BEGIN");
  connection.run(fmt::format("UPDATE product SET stock = stock - 1 WHERE id = {} AND stock >= 1", product));
  connection.run(fmt::format("INSERT INTO reservation VALUES ('{}', 'confirmed', '{}')", id, body));
  connection.run(fmt::format("INSERT INTO outbox (subject, body) VALUES ('{}', '{}')", id, body));
  connection.run("COMMIT");
}

}  // namespace

Measurement measure_baseline(Baseline baseline, sql::Engine engine, int connections, const Keys& keys,
                             Seconds time, const std::function<void()>& receive) {
  const Shop shop(engine);
  const auto& database = shop.database();
  create_baseline_tables(database);
  std::vector<std::unique_ptr<sql::Connection>> pool(connections);
  for (auto& connection : pool) connection = connect_buyer(database);

  const auto measurement = load_from_threads(connections, time, [&](int thread) {
    receive();
    reserve_by_hand(baseline, *pool[thread], keys());
  });

  shop.confirm_units_taken(measurement.successes);
  confirm("reservations", database.integer("SELECT COUNT(*) FROM reservation"), measurement.successes);
  confirm("events", database.integer("SELECT COUNT(*) FROM outbox"), measurement.successes);
  return measurement;
}

// Taking the best of several short runs errs in the baseline's favour.
BestPool find_best_pool(const std::function<Measurement(int, Seconds)>& measure, Seconds time) {
  BestPool best;
  for (const int connections : {1, 2, 4, 8, 16, 32}) {
    const auto measurement = measure(connections, time / 2);
    if (measurement.per_second > best.measurement.per_second) best = {connections, measurement};
  }
  return best;
}

BestPool find_best_pool(Baseline baseline, sql::Engine engine, const Keys& keys, Seconds time) {
  return find_best_pool(
      [&](int connections, Seconds each) {
        return measure_baseline(baseline, engine, connections, keys, each);
      },
      time);
}

}  // namespace hotrow::bench
