#include "client/engine.hpp"

#include "client/bindings.hpp"
#include "client/catalog_watcher.hpp"
#include "client/readiness.hpp"
#include "config/validate.hpp"
#include "counter/format1/upgrade.hpp"
#include "counter/identity.hpp"
#include "counter/service.hpp"
#include "event/cursor.hpp"
#include "job/scheduler.hpp"
#include "kafka/kafka.hpp"
#include "lock/service.hpp"
#include "redis/client.hpp"
#include "search/check.hpp"
#include "sql/database.hpp"
#include "sql/schema/schema.hpp"
#include "stock/service.hpp"
#include "workflow/service.hpp"

namespace hotrow {
namespace {

// An upgrade cannot be undone, so a config that would be refused after it is refused first.
void prepare_tables(sql::Connection& connection, const DatabaseConfig& config,
                    std::span<const sql::Declaration> all) {
  if (!config.migrate) return sql::require_migrated(connection);
  const int format = sql::stored_schema_version(connection);
  if (format == sql::schema_version) return;
  if (format > 0) {
    for (const sql::Declaration& declared : all) sql::require_same_meaning(connection, declared, all);
  }
  sql::migrate(connection);
}

template <class Service>
void close_each(const Services<Service>& services) {
  std::vector<Call<void>> closing;
  for (const auto& [name, service] : services) closing.push_back(service->close());
  for (Call<void>& call : closing) call.get();
}

}  // namespace

Engine::Engine(Config settings) : config(std::move(settings)) {}

Engine::~Engine() {
  close();
  loop.stop();
}

void Engine::open() {
  config::validate(config);
  if (config.kafka) kafka::require_usable(*config.kafka);
  search::require_harmless(config);
  const auto folder = config.file.parent_path();
  if (config.database) database = std::make_unique<sql::Database>(loop, *config.database, folder);
  if (config.redis) redis = std::make_unique<redis::Client>(loop, *config.redis, folder);
  readiness = std::make_unique<Readiness>(context());
  if (redis) locks = std::make_unique<lock::Service>(context(), config);
  if (database) open_tables();
  if (config.kafka) start_kafka();
}

void Engine::open_tables() {
  const auto connection = database->connect();
  // Bound first, so that a config for some other database leaves no tables in this one.
  Bindings bindings =
      Bindings::of_all({config, database->codec(), [this] { return redis.get(); }}, *connection);
  auto job_bindings = job::bind_jobs(config);

  const std::vector<sql::Declaration> declarations = bindings.declarations();
  prepare_tables(*connection, *config.database, declarations);
  counter::format1::require_no_rename(context(), *connection, config);
  sql::store_definitions(*connection, declarations);

  for (stock::Binding& binding : bindings.pools) {
    event::register_cursors(*connection, binding.source, binding.config);
    auto& service = pools[binding.name];
    service = std::make_unique<stock::Service>(context(), std::move(binding));
  }
  workflow::Pools bound_pools;
  for (const auto& [name, pool] : pools) bound_pools[name] = &pool->current_binding();
  for (workflow::Binding& binding : bindings.workflows) {
    event::register_cursors(*connection, binding.source, binding.config);
    auto& service = workflows[binding.name];
    service = std::make_unique<workflow::Service>(context(), std::move(binding), bound_pools);
  }
  for (counter::Binding& binding : bindings.counters) {
    const counter::Identity identity = counter::establish_identity(context(), *connection, binding.name());
    auto& service = counters[binding.name()];
    service = std::make_unique<counter::Service>(context(), std::move(binding), identity);
  }
  catalog_watcher_ = std::make_unique<CatalogWatcher>(*this);
  if (!job_bindings.empty())
    scheduler = job::Scheduler::open(context(), *connection, std::move(job_bindings));
  for (const auto& [name, service] : counters) counter::format1::upgrade(context(), *service);
}

void Engine::start_kafka() {
  const auto relay = [&](const SourceConfig& source, event::Feed& feed) {
    for (const std::string& topic : event::topics_of(source))
      kafka_threads_.push_back(kafka::start_relay(context(), *config.kafka, source, feed, topic));
  };
  for (const auto& [name, workflow] : workflows) relay(config.workflows.at(name), workflow->feed());
  for (const auto& [name, pool] : pools) {
    relay(config.stock.at(name), pool->feed());
    if (config.stock.at(name).intake)
      kafka_threads_.push_back(kafka::start_intake(context(), *config.kafka, *pool));
  }
}

// Each closes before what it uses.
void Engine::close() {
  std::call_once(closed_, [this] {
    if (catalog_watcher_) catalog_watcher_->close().get();
    if (scheduler) scheduler->close().get();
    for (std::jthread& thread : kafka_threads_) thread.request_stop();
    kafka_threads_.clear();
    if (locks) locks->close().get();
    close_each(workflows);
    close_each(pools);
    close_each(counters);
    if (readiness) readiness->close().get();
    if (redis) redis->close().get();
    if (database) database->close().get();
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
