#include "client/engine.hpp"

#include <algorithm>
#include <iterator>
#include <thread>
#include <tuple>

#include <fmt/core.h>

#include "client/catalog_watcher.hpp"
#include "client/readiness.hpp"
#include "client/stats_reader.hpp"
#include "config/validate.hpp"
#include "job/feature.hpp"
#include "lock/feature.hpp"
#include "redis/client.hpp"
#include "sql/database.hpp"
#include "sql/driver/driver.hpp"
#include "sql/schema/schema.hpp"
#include "test_mode/feature.hpp"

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

Call<void> delete_on_loop(Loop& loop, Engine* engine) {
  std::ignore = co_await loop.sleep(Duration(1));
  co_await loop.yield();
  delete engine;
  co_return done;
}

[[noreturn]] void refuse_change(const std::string& setting) {
  Setting(setting).refuse("a reload cannot change it", "put it back, or restart hotrow");
}

// Under any of these, the locks that callers hold would no longer exclude new ones.
void require_same_locks(const Config& before, const Config& after) {
  if (before.redis && before.redis != after.redis) refuse_change("redis");
  if (before.redis && before.locks != after.locks) refuse_change("locks");
}

// Another database would leave the open holds behind. The login may change.
void require_same_database(const Config& before, const Config& after) {
  const auto place = [](const Config& config) {
    return config.database ? sql::address_of(*config.database, config.file.parent_path()).place() : "";
  };
  if (place(before) != place(after)) refuse_change(after.database ? "database.url" : "database");
}

}  // namespace

Engine::Engine(Config settings, const Engine* predecessor)
    : shared_loop_(predecessor ? predecessor->shared_loop_ : std::make_shared<Loop>()),
      config(std::move(settings)),
      loop(*shared_loop_),
      features(config) {
  config::validate(config);
  if (predecessor) require_same_locks(predecessor->config, config);
  if (predecessor && predecessor->database) require_same_database(predecessor->config, config);
  readiness = std::make_unique<Readiness>(*this);
  stats_reader = std::make_unique<StatsReader>(*this);
}

Engine::~Engine() = default;

// Timers and posted tasks refer to the members. So a loop that runs on must first be rid of what closing has
// cancelled, and must not run any of it while the members go.
void Engine::destroy(Engine* engine) {
  engine->close();
  const std::shared_ptr<Loop> kept = engine->shared_loop_;
  if (kept.use_count() > 2) {
    std::ignore = delete_on_loop(*kept, engine).get();
  } else {
    kept->stop();
    delete engine;
  }
}

void Engine::open(Stores optional, const Engine* predecessor) {
  connect(optional, predecessor);
  const std::vector<Feature*> usable = features.usable_without(missing());
  for (const Feature* feature : usable) feature->validate();

  std::unique_ptr<sql::Connection> connection;
  if (database) {
    connection = database->connect();
    prepare_database(*connection, predecessor);
  }
  for (Feature* feature : usable) feature->start(context(), connection.get());
  connection.reset();
  features.set_started(usable);
  if (database) catalog_watcher_ = std::make_unique<CatalogWatcher>(context(), features);
  for (Feature* feature : usable) feature->after_start(context());
}

void Engine::connect(Stores optional, const Engine* predecessor) {
  outage_.clear();
  const auto try_store = [&](bool is_optional, std::string_view store, const auto& connect_store) {
    try {
      connect_store();
    } catch (const StoreDown& down) {
      if (!is_optional) throw;
      outage_ += fmt::format("{}{} was down when hotrow last connected: {}", outage_.empty() ? "" : "; ",
                             store, down.what());
    }
  };
  const auto folder = config.file.parent_path();
  if (config.database) {
    try_store(optional.database, "the database", [&] {
      database = std::make_unique<sql::Database>(loop, *config.database, folder, config.testing);
    });
  }
  if (config.redis) try_store(optional.redis, "Redis", [&] { connect_redis(predecessor); });
}

// A connection that is inherited is kept even while Redis is down, since it may have an embedded server.
void Engine::connect_redis(const Engine* predecessor) {
  if (predecessor && predecessor->redis_user_) {
    shared_redis_ = predecessor->shared_redis_;
    redis_user_ = predecessor->redis_user_;
    const auto pong =
        shared_redis_->send(redis::Command("PING"), Clock::now() + std::chrono::seconds(2)).get();
    if (!pong) throw StoreDown("redis.url", pong.error().detail, "start Redis");
  } else {
    shared_redis_ =
        std::make_shared<redis::Client>(loop, test_mode::redis_settings(config), config.file.parent_path());
    redis_user_ = {shared_redis_.get(), [](redis::Client* last) { std::ignore = last->close().get(); }};
  }
  redis = shared_redis_.get();
}

// The features are bound first, so that a config for some other database leaves no tables in this one.
void Engine::prepare_database(sql::Connection& connection, const Engine* predecessor) {
  const BindContext tables{connection, database->codec(), [this] { return redis; }};
  const std::vector<Feature*> usable = features.usable_without(missing());
  std::vector<sql::Declaration> declarations;
  // One that must wait for Redis is validated all the same, so that its mistakes do not wait too.
  for (const auto& feature : features.all()) {
    std::vector<sql::Declaration> declared = feature->bind(tables);
    if (std::ranges::count(usable, feature.get()) > 0)
      std::ranges::move(declared, std::back_inserter(declarations));
  }
  prepare_tables(connection, *config.database, features.schema(), declarations);
  if (predecessor && predecessor->database) require_none_lost(connection, *predecessor);
  for (const Feature* feature : usable) feature->require_storable(context(), connection);
  sql::store_definitions(connection, declarations);
  has_stored_definitions = true;
}

void Engine::store_definitions(const Engine& predecessor) {
  connect({.redis = true}, &predecessor);
  prepare_database(*database->connect(), nullptr);
}

// A source that the new config lacks must have nothing left to do.
void Engine::require_none_lost(sql::Connection& connection, const Engine& predecessor) const {
  for (std::size_t i = 0; i < features.with_sources().size(); ++i) {
    const SourceFeature& feature = *features.with_sources()[i];
    const std::vector<std::string> kept = feature.names();
    for (const std::string& name : predecessor.features.with_sources()[i]->names()) {
      if (!std::ranges::binary_search(kept, name))
        feature.require_retirable(connection, Setting(feature.kind) / name, name);
    }
  }
}

// Here and in close(), each part closes before what it uses. An error in closing is ignored, since the rest
// must close all the same.
void Engine::drain() {
  stop_background();
  {
    // A job may run for minutes, and the other features must not go on under the old config for so long.
    const std::jthread stopping_jobs([this] { stop_jobs(); });
    features.close_all_but({&features.get<lock::Feature>(), &features.get<job::Feature>()});
  }
  if (database) std::ignore = database->close().get();
}

void Engine::stop_jobs() { features.close_one(features.get<job::Feature>()); }

void Engine::close() {
  std::call_once(closed_, [this] {
    stop_background();
    features.close_all_but({});
    redis_user_.reset();
    if (database) std::ignore = database->close().get();
    is_closed_ = true;
  });
}

void Engine::stop_background() {
  std::call_once(drained_, [this] {
    if (stats_reader) std::ignore = stats_reader->close().get();
    if (catalog_watcher_) std::ignore = catalog_watcher_->close().get();
    if (readiness) std::ignore = readiness->close().get();
  });
}

// Redis is emptied twice. The first time keeps closing from flushing counts into the user's tables.
void Engine::forget() {
  const auto forget_keys = [this] {
    if (redis) redis->delete_own_keys(context().deadline()).get().value();
  };
  forget_keys();
  const std::shared_ptr<void> keeps_redis_open = redis_user_;
  close();
  forget_keys();
  if (database) test_mode::forget_tables(*database->connect(), features.schema());
}

Context Engine::context() {
  return {.loop = loop,
          .background = background,
          .database = database.get(),
          .redis = redis,
          .timeout = config.server.deadline};
}

Stores Engine::missing() const {
  return {.database = config.database && (!database || is_closed_),
          .redis = config.redis && (!redis || is_closed_)};
}

Error Engine::outage() const { return {Code::unavailable, is_closed_ ? "hotrow is shutting down" : outage_}; }

}  // namespace hotrow
