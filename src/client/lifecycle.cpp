// How a Client is opened, replaced and closed, and what tests may do to it.
#include <thread>

#include <fmt/core.h>

#include "base/limits.hpp"
#include "base/log.hpp"
#include "base/time.hpp"
#include "client/engine.hpp"
#include "config/validate.hpp"
#include "hotrow/client.hpp"
#include "job/handlers.hpp"
#include "sql/check.hpp"
#include "sql/database.hpp"
#include "test_mode/feature.hpp"

namespace hotrow {
namespace {

// A callback or a job's handler may drop the last handle, and neither can wait for itself to end.
void destroy(Engine* engine) {
  if (!engine->loop.is_current() && !job::is_in_thread(engine->loop)) return Engine::destroy(engine);
  std::thread(Engine::destroy, engine).detach();
}

std::optional<Error> check_testing(const Engine& engine) {
  if (!engine.config.testing) return Error(Code::invalid_config, "this needs Config::testing");
  if (engine.missing().any()) return engine.outage();
  return std::nullopt;
}

Result<Time> move_time(sql::Connection& connection, Duration time) {
  test_mode::move_time(connection, time);
  Time now;
  connection.run(fmt::format("SELECT {}", connection.dialect().now_ms()),
                 [&](sql::Row row) { now = from_ms(row.integer(0)); });
  return now;
}

}  // namespace

Result<Client> Client::make(Config config, const Engine* predecessor,
                            const std::function<void(Engine&)>& start) try {
  std::shared_ptr<Engine> engine;
  const auto bad = sql::catch_bad_setting([&] {
    engine = std::shared_ptr<Engine>(new Engine(config, predecessor), destroy);
    start(*engine);
  });
  if (bad) return config::to_error(config, *bad);
  return Client(engine);
} catch (const Exception& failure) {
  return failure.error();
}

Result<Client> Client::open(Config config) {
  return make(std::move(config), nullptr, [](Engine& engine) { engine.open({}, nullptr); });
}

Result<Client> Client::create(Config config) {
  return make(std::move(config), nullptr, [](Engine& /*engine*/) {});
}

Result<Client> Client::reload(Config config) const {
  // Only the database's URL can have changed, so only its silence may mean a bad config.
  const Stores optional{.database = engine_->missing().database, .redis = engine_->config.redis.has_value()};
  bool has_redefined = false;
  Result<Client> next = make(std::move(config), engine_.get(), [&](Engine& engine) {
    try {
      engine.open(optional, engine_.get());
    } catch (...) {
      has_redefined = engine.has_stored_definitions && engine_->database;
      throw;
    }
  });
  if (!has_redefined) return next;
  // This client goes on, and its writes would be refused under the definitions of the one that failed.
  const auto restored =
      make(engine_->config, engine_.get(), [&](Engine& engine) { engine.store_definitions(*engine_); });
  if (!restored)
    log::error("the old definitions could not be stored again, so reload: {}", restored.error().detail);
  return next;
}

// A client with no store takes what it can get, and one without the database would give up Redis for it.
Result<Client> Client::reconnect() const {
  const Stores missing = engine_->missing();
  if (!missing.any()) return reload(config());
  const Config& settings = config();
  const bool has_none = missing == Stores{settings.database.has_value(), settings.redis.has_value()};
  return make(settings, engine_.get(), [&](Engine& engine) {
    try {
      engine.open(has_none ? missing : Stores{.redis = missing.database}, engine_.get());
    } catch (const StoreDown& down) {
      throw Exception(Code::unavailable, down.what());
    }
    if (engine.missing() == missing) throw Exception(engine.outage());
  });
}

std::optional<Error> Client::outage() const {
  return engine_->missing().any() ? std::optional(engine_->outage()) : std::nullopt;
}

void Client::stop_jobs() const { engine_->stop_jobs(); }

void Client::drain() const { engine_->drain(); }

void Client::close() const { engine_->close(); }

Result<void> Client::advance(Duration time) const {
  if (auto error = check_testing(*engine_)) return *error;
  if (time < Duration(0) || time > limits::duration)
    return Error(Code::invalid_request,
                 fmt::format("ms must be from 0 to {} days", limits::duration.count()));
  if (!engine_->database) return done;
  const Deadline deadline = engine_->context().deadline();
  const auto move = [time](sql::Connection& connection) { return move_time(connection, time); };
  const Result<Time> now = engine_->database->run(deadline, move).get();
  if (!now) return now.error();
  for (Feature* feature : engine_->features.started()) {
    // Not `unavailable`, which would invite a retry that moves the time again.
    if (const Result<void> ended = feature->catch_up(*now, deadline).get(); !ended)
      return Error(Code::outcome_unknown, "the time has moved on, but " + ended.error().detail);
  }
  return done;
}

Result<void> Client::forget() const try {
  if (auto error = check_testing(*engine_)) return *error;
  engine_->forget();
  return done;
} catch (const Exception& failure) {
  return failure.error();
}

}  // namespace hotrow
