#include "client/engine.hpp"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "client/catalog_watcher.hpp"
#include "client/readiness.hpp"
#include "client/stats_reader.hpp"
#include "config/validate.hpp"
#include "redis/client.hpp"
#include "sql/database.hpp"
#include "sql/schema/schema.hpp"

namespace hotrow {
namespace {

// An upgrade cannot be undone, so a config that would be refused after it is refused first.
void prepare_tables(sql::Connection& connection, const DatabaseConfig& config, const sql::Schema& schema,
                    std::span<const sql::Declaration> all) {
  if (!config.migrate) return sql::require_migrated(connection);
  const int format = sql::stored_schema_version(connection);
  if (format == sql::schema_version) return;
  if (format > 0) {
    for (const sql::Declaration& declared : all) sql::require_same_meaning(connection, declared, all);
  }
  sql::migrate(connection, schema);
}

}  // namespace

Engine::Engine(Config settings) : config(std::move(settings)), features(config) {}

Engine::~Engine() {
  close();
  loop.stop();
}

void Engine::open() {
  config::validate(config);
  for (const auto& feature : features.all()) feature->validate();

  const auto folder = config.file.parent_path();
  if (config.database) database = std::make_unique<sql::Database>(loop, *config.database, folder);
  if (config.redis) redis = std::make_unique<redis::Client>(loop, *config.redis, folder);
  readiness = std::make_unique<Readiness>(context());

  std::unique_ptr<sql::Connection> connection;
  if (database) {
    connection = database->connect();
    prepare_database(*connection);
  }
  for (const auto& feature : features.all()) feature->start(context(), connection.get());
  connection.reset();
  if (database) catalog_watcher_ = std::make_unique<CatalogWatcher>(context(), features);
  for (const auto& feature : features.all()) feature->after_start(context());
  stats_reader = std::make_unique<StatsReader>(context(), features);
}

// The features are bound first, so that a config for some other database leaves no tables in this one.
void Engine::prepare_database(sql::Connection& connection) {
  const BindContext tables{connection, database->codec(), [this] { return redis.get(); }};
  std::vector<sql::Declaration> declarations;
  for (const auto& feature : features.all())
    std::ranges::move(feature->bind(tables), std::back_inserter(declarations));
  prepare_tables(connection, *config.database, features.schema(), declarations);
  for (const SourceFeature* feature : features.with_sources())
    feature->require_storable(context(), connection);
  sql::store_definitions(connection, declarations);
}

// Each closes before what it uses. An error in closing is ignored, since the rest must close all the same.
void Engine::close() {
  std::call_once(closed_, [this] {
    if (stats_reader) std::ignore = stats_reader->close().get();
    if (catalog_watcher_) std::ignore = catalog_watcher_->close().get();
    features.close();
    if (readiness) std::ignore = readiness->close().get();
    if (redis) std::ignore = redis->close().get();
    if (database) std::ignore = database->close().get();
  });
}

Context Engine::context() {
  return {.loop = loop,
          .background = background,
          .database = database.get(),
          .redis = redis.get(),
          .timeout = config.server.deadline};
}

}  // namespace hotrow
