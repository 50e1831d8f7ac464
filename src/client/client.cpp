#include "hotrow/client.hpp"

#include <ranges>

#include <fmt/core.h>

#include "base/text.hpp"
#include "client/engine.hpp"
#include "client/readiness.hpp"
#include "client/stats_reader.hpp"
#include "counter/feature.hpp"
#include "job/feature.hpp"
#include "limit/feature.hpp"
#include "lock/feature.hpp"
#include "lock/fence.hpp"
#include "room/feature.hpp"
#include "stock/feature.hpp"
#include "workflow/feature.hpp"

namespace hotrow {
namespace {

// A handle keeps the whole engine alive.
template <class Handle, class Service>
Result<Handle> find_handle(const std::shared_ptr<Engine>& engine, const Services<Service>& services,
                           std::string_view noun, std::string_view name) {
  const auto found = services.find(name);
  if (found != services.end()) return Handle(std::shared_ptr<Service>(engine, found->second.get()));
  const auto names = std::views::keys(services);
  const auto meant = nearest(name, std::vector(names.begin(), names.end()));
  return Error(Code::not_found, fmt::format("there is no {} named \"{}\"{}", noun, name,
                                            meant ? fmt::format("; did you mean \"{}\"?", *meant) : ""));
}

template <class Handle, class Sources>
Result<Handle> find_source(const std::shared_ptr<Engine>& engine, std::string_view name) {
  const auto& feature = engine->features.get<Sources>();
  if (!engine->features.has_started(feature) && engine->missing().any()) return engine->outage();
  return find_handle<Handle>(engine, feature.services(), feature.noun, name);
}

// The pointer keeps the whole engine alive.
Result<std::shared_ptr<lock::Service>> locks_of(const std::shared_ptr<Engine>& engine) {
  lock::Service* const locks = engine->features.get<lock::Feature>().service();
  if (!locks && engine->missing().redis) return engine->outage();
  if (!locks) return Error(Code::invalid_config, "locks need Redis; add [redis] with its url");
  return std::shared_ptr<lock::Service>(engine, locks);
}

}  // namespace

Result<Pool> Client::pool(std::string_view name) const {
  return find_source<Pool, stock::Feature>(engine_, name);
}

Result<Stock> Client::stock() const {
  stock::Endpoint* const endpoint = engine_->features.get<stock::Feature>().all_pools();
  if (!endpoint && engine_->missing().database) return engine_->outage();
  if (!endpoint) return Error(Code::not_found, "the config has no pools");
  return Stock(std::shared_ptr<stock::Endpoint>(engine_, endpoint));
}

Result<Workflow> Client::workflow(std::string_view name) const {
  return find_source<Workflow, workflow::Feature>(engine_, name);
}

Result<Counter> Client::counter(std::string_view name) const {
  return find_source<Counter, counter::Feature>(engine_, name);
}

Result<Room> Client::room(std::string_view name) const {
  const auto& rooms = engine_->features.get<room::Feature>().services();
  if (rooms.empty() && engine_->missing().any()) return engine_->outage();
  return find_handle<Room>(engine_, rooms, "room", name);
}

Result<Limit> Client::limit(std::string_view name) const {
  return find_source<Limit, limit::Feature>(engine_, name);
}

Result<Job> Client::job(std::string_view name) const {
  if (!engine_->database && engine_->missing().database) return engine_->outage();
  return find_handle<Job>(engine_, engine_->features.get<job::Feature>().runners(), "job", name);
}

Call<std::vector<JobStatus>> Client::jobs() const {
  if (engine_->missing().database) return engine_->outage();
  return engine_->features.get<job::Feature>().statuses();
}

Call<Lease> Client::lock(std::string_view name, LockOptions options) const {
  return lock_all({std::string(name)}, options);
}

Call<Lease> Client::lock_all(std::vector<std::string> names, LockOptions options) const {
  const auto locks = locks_of(engine_);
  if (!locks) return locks.error();
  return lock::Service::lock(*locks, std::move(names), options);
}

Call<LockStatus> Client::lock_status(std::string_view name) const {
  const auto locks = locks_of(engine_);
  if (!locks) return locks.error();
  return (*locks)->status(std::string(name));
}

Mutex Client::mutex(std::string_view name, Duration watchdog) const {
  return {locks_of(engine_).value(), std::string(name), watchdog};
}

Result<LockGrants> Client::lock_grants() const {
  auto locks = locks_of(engine_);
  if (!engine_->config.redis)
    return Error(Code::not_found, "there are no locks, since the config has no [redis]");
  if (!locks) return locks.error();
  return LockGrants(*std::move(locks));
}

Call<void> Client::run_fenced(std::vector<std::string> names, LockOptions options,
                              detail::AnyBody body) const {
  const auto locks = locks_of(engine_);
  if (!locks) return locks.error();
  const Context context = engine_->context();
  if (engine_->missing().database) return engine_->outage();
  if (!context.database)
    return Error(Code::invalid_config, "with_lock needs a database; add [database] with its url");
  return lock::with_lock(*locks, context, std::move(names), options, std::move(body));
}

Call<void> Client::ready() const {
  const StoreStatus status = (co_await ping()).value();
  if (status.database == false) co_return Error(Code::unavailable, "the database does not answer");
  if (status.redis == false) co_return Error(Code::unavailable, "Redis does not answer");
  co_return done;
}

Call<StoreStatus> Client::ping() const { return engine_->readiness->ask(); }

Call<Activity> Client::activity(ActivityQuery query) const { return engine_->stats_reader->activity(query); }

Call<Stats> Client::stats(StatsQuery query) const { return engine_->stats_reader->stats(std::move(query)); }

const Config& Client::config() const { return engine_->config; }

Loop& Client::loop() const { return engine_->loop; }

}  // namespace hotrow
