#include "test_mode/feature.hpp"

#include <optional>

#include <fmt/core.h>

#include "base/text.hpp"
#include "sql/driver/driver.hpp"
#include "sql/schema/schema.hpp"
#include "sql/table.hpp"
#include "test_mode/embedded.hpp"

namespace hotrow::test_mode {
namespace {

constexpr sql::Timeouts patient{.lock_wait = std::chrono::seconds(10)};

// Nothing if it has never been served. Format 1 had no mode for testing.
std::optional<bool> was_served_for_testing(sql::Connection& connection) {
  const sql::Dialect& dialect = connection.dialect();
  if (!sql::describe(connection, dialect.own("schema"))) return std::nullopt;
  std::optional<bool> testing;
  connection.run(fmt::format("SELECT 1 FROM {} WHERE version = 1", dialect.own("schema")),
                 [&](sql::Row) { testing = false; });
  if (testing || !sql::describe(connection, dialect.own("mode"))) return testing;
  connection.run("SELECT testing FROM " + dialect.own("mode"), [&](sql::Row row) { testing = row.truth(0); });
  return testing;
}

// Returns whether the database has a mode.
bool require_mode(sql::Connection& connection, bool testing) {
  const std::optional<bool> stored = was_served_for_testing(connection);
  if (stored.value_or(testing) == testing) return stored.has_value();
  const Setting url("database.url");
  if (testing) {
    url.refuse("this database has been served without --testing, and a reset would delete its reservations",
               "give the tests a database of their own");
  }
  url.refuse("this database has been served with --testing, so its stored times may lie ahead",
             fmt::format("add --testing, or drop its {} tables", connection.dialect().own("")));
}

}  // namespace

sql::Schema Feature::schema() const {
  return {.files = sql::migration_files(embedded::names, embedded::all)};
}

std::vector<sql::Declaration> Feature::bind(const BindContext& tables) {
  require_mode(tables.connection, config().testing);
  return {};
}

void Feature::start(const Context& /*context*/, sql::Connection* connection) {
  if (!connection || require_mode(*connection, config().testing)) return;
  const sql::Dialect& dialect = connection->dialect();
  connection->begin(patient);
  connection->run(fmt::format("INSERT INTO {} (id, testing, offset_ms) VALUES (1, {:d}, 0){}",
                              dialect.own("mode"), config().testing, dialect.on_conflict("id", "")));
  connection->commit();
  require_mode(*connection, config().testing);  // another instance may have been first
}

RedisConfig redis_settings(const Config& config) {
  RedisConfig redis = config.redis.value();
  if (!config.testing) return redis;
  const std::string place =
      config.database ? sql::address_of(*config.database, config.file.parent_path()).place() : "";
  redis.prefix += fmt::format("testing:{}:", digest_of(place).substr(0, 16));
  return redis;
}

void move_time(sql::Connection& connection, Duration time) {
  connection.begin(patient);
  connection.run(fmt::format("UPDATE {} SET offset_ms = offset_ms + {}", connection.dialect().own("mode"),
                             time.count()));
  connection.commit();
}

void forget_tables(sql::Connection& connection, const sql::Schema& schema) {
  const sql::Dialect& dialect = connection.dialect();
  sql::Pipeline pipeline;
  for (const std::string& table : sql::own_tables(dialect, schema)) {
    if (table != dialect.own("schema") && table != dialect.own("mode")) pipeline.add("DELETE FROM " + table);
  }
  pipeline.add(fmt::format("UPDATE {} SET offset_ms = 0", dialect.own("mode")));
  connection.begin(patient);
  connection.commit(std::move(pipeline));
}

}  // namespace hotrow::test_mode
