#include "bench/baseline.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "sql/bulk_insert.hpp"

namespace hotrow::bench {
namespace {

constexpr std::string_view mysql_procedure = R"(
  CREATE PROCEDURE reserve(product_id BIGINT, order_id VARBINARY(255), order_body TEXT)
  BEGIN
    START TRANSACTION;
    INSERT INTO reservation VALUES (order_id, 'confirmed', order_body);
    INSERT INTO outbox (subject, body) VALUES (order_id, order_body);
    UPDATE product SET stock = stock - 1 WHERE id = product_id AND stock >= 1;
    IF ROW_COUNT() = 1 THEN COMMIT; ELSE ROLLBACK; END IF;
  END)";

constexpr std::string_view postgres_statement = R"(
  WITH taken AS (UPDATE product SET stock = stock - 1 WHERE id = ? AND stock >= 1 RETURNING id),
       reserved AS (INSERT INTO reservation SELECT ?, 'confirmed', ? FROM taken RETURNING id, body)
  INSERT INTO outbox (subject, body) SELECT id, body FROM reserved)";

std::string order_body(const std::string& id, std::int64_t product) {
  return fmt::format(R"({{"id":"{}","state":"confirmed","items":[{{"key":{},"quantity":1}}]}})", id, product);
}

void reserve_in_one_trip(PreparedConnection& connection, sql::Engine engine, std::int64_t product) {
  const std::string id = random_id();
  connection.run(engine == sql::Engine::mysql ? "CALL reserve(?, ?, ?)" : postgres_statement,
                 {product, id, order_body(id, product)});
}

}  // namespace

Measurement load_by_hand(const support::ScratchDatabase& database, int connections, Seconds time,
                         const ByHand& request) {
  const auto pool = open_pool(database, connections);
  return load_from_threads(connections, time, [&](int thread) { request(*pool[thread]); });
}

std::string_view id_type(const support::ScratchDatabase& database) {
  return database.dialect().engine() == sql::Engine::mysql ? "VARBINARY(255)" : R"(TEXT COLLATE "C")";
}

void create_outbox(const support::ScratchDatabase& database) {
  const bool is_mysql = database.dialect().engine() == sql::Engine::mysql;
  database.execute(fmt::format("CREATE TABLE outbox (id {} PRIMARY KEY, subject {}, body TEXT)",
                               is_mysql ? "BIGINT AUTO_INCREMENT" : "BIGSERIAL", id_type(database)));
}

// Stock never runs out, so it need not look at how many rows its UPDATE changed. The tables are checked
// after.
void reserve_by_hand(PreparedConnection& connection, std::string_view insert_reservation,
                     std::int64_t product) {
  const std::string id = random_id();
  const std::string body = order_body(id, product);
  connection.run("BEGIN");
  connection.run(insert_reservation, {id, body});
  connection.run("INSERT INTO outbox (subject, body) VALUES (?, ?)", {id, body});
  connection.run("UPDATE product SET stock = stock - 1 WHERE id = ? AND stock >= 1", {product});
  connection.run("COMMIT");
}

Measurement measure_baseline(Baseline baseline, sql::Engine engine, int connections, const Keys& keys,
                             Seconds time, const std::function<void()>& receive) {
  const Shop shop(engine);
  const auto& database = shop.database();
  database.execute(fmt::format("CREATE TABLE reservation (id {} PRIMARY KEY, state VARCHAR(16), body TEXT)",
                               id_type(database)));
  create_outbox(database);
  if (engine == sql::Engine::mysql) database.execute(std::string(mysql_procedure));

  const auto measurement = load_by_hand(database, connections, time, [&](PreparedConnection& connection) {
    receive();
    if (baseline == Baseline::b) return reserve_in_one_trip(connection, engine, keys());
    reserve_by_hand(connection, "INSERT INTO reservation VALUES (?, 'confirmed', ?)", keys());
  });

  shop.confirm_units_taken(measurement.successes);
  confirm("reservations", database.integer("SELECT COUNT(*) FROM reservation"), measurement.successes);
  confirm("events", database.integer("SELECT COUNT(*) FROM outbox"), measurement.successes);
  return measurement;
}

Contender at_best_pool(std::string_view label, const std::function<Measurement(int, Seconds)>& measure,
                       Seconds time, int most) {
  int best = 0;
  double best_rate = 0;
  for (const int connections : {1, 2, 4, 8, 16, 64}) {
    const double rate = connections <= most ? measure(connections, time / 2).per_second : 0;
    if (rate > best_rate) best = connections;
    best_rate = std::max(best_rate, rate);
  }
  return {fmt::format("{}, at its best pool size of {}", label, best), [=] { return measure(best, time); }};
}

Contender at_best_pool(Baseline baseline, sql::Engine engine, const Keys& keys, Seconds time, int most) {
  return at_best_pool(
      baseline == Baseline::a ? "A: five statements" : "B: one round trip",
      [=](int connections, Seconds each) {
        return measure_baseline(baseline, engine, connections, keys, each);
      },
      time, most);
}

// One thread writes the next statement while the other waits for the database, so that only the database's
// time counts.
Measurement measure_floor(sql::Engine engine, Seconds time) {
  constexpr int batch_size = 500;
  const support::ScratchDatabase database(engine);
  database.execute(fmt::format("CREATE TABLE seen (id {} PRIMARY KEY, batch BIGINT)", id_type(database)));
  const auto connection = database.connect();
  std::mutex one_at_a_time;
  std::atomic<std::int64_t> batches = 0;
  const Measurement measurement = load_from_threads(2, time, [&](int) {
    std::vector<std::string> ids(batch_size);
    std::ranges::generate(ids, random_id);
    std::ranges::sort(ids);
    sql::BulkInsert insert(database.dialect(), "seen");
    for (const std::int64_t batch = ++batches; const std::string& id : ids) insert.row({id, batch});
    sql::Pipeline pipeline;
    insert.add_to(pipeline);
    const std::lock_guard lock(one_at_a_time);
    connection->run(std::move(pipeline));
  });
  return measurement.times(batch_size);
}

}  // namespace hotrow::bench
