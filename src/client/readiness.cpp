#include "client/readiness.hpp"

#include <algorithm>

#include "client/engine.hpp"
#include "redis/client.hpp"
#include "sql/database.hpp"

namespace hotrow {
namespace {

constexpr Duration longest_ping{2000};
constexpr Duration longest_probe = longest_ping + Duration(250);
// Beside a database, a silent Redis must not make the answer miss a probe's usual timeout of one second.
constexpr Duration longest_side_probe{700};

}  // namespace

Readiness::Readiness(Engine& engine)
    : engine_(engine),
      scope_(engine.loop),
      database_pings_(scope_, Error(Code::unavailable, "it is slow")),
      redis_pings_(scope_, Error(Code::unavailable, "it is slow")) {}

// Both at once, so that a store that is stuck does not use up the other's time.
Call<StoreStatus> Readiness::ask() {
  co_await engine_.loop.enter();
  if (scope_.is_closing()) co_return Error(Code::unavailable, "hotrow is shutting down");
  const Config& config = engine_.config;
  StoreStatus status;
  if (config.database) status.database = false;
  if (config.redis) status.redis = false;
  const Deadline deadline = Clock::now() + longest_probe;
  const Deadline redis_deadline = config.database ? Clock::now() + longest_side_probe : deadline;
  std::optional<Call<void>> database;
  std::optional<Call<void>> redis;
  if (engine_.database) database = database_pings_.join(deadline, [this] { return ping_database(); });
  if (engine_.redis) redis = redis_pings_.join(redis_deadline, [this] { return ping_redis(); });
  if (database) status.database = (co_await *std::move(database)).has_value();
  if (redis) status.redis = (co_await *std::move(redis)).has_value();
  co_return status;
}

// The driver's words name hosts and users, so they go only to the log.
Call<void> Readiness::ping_database() {
  const auto query = [](sql::Connection& connection) {
    connection.run("SELECT version FROM " + connection.dialect().own("schema"));
    return done;
  };
  const auto answer = co_await engine_.database->run(ping_deadline(), query, {.kind = sql::WorkKind::probe});
  log_.report({"readiness", "the database"}, answer);
  co_return answer;
}

Call<void> Readiness::ping_redis() {
  const auto pong = co_await engine_.redis->send(redis::Command("PING"), ping_deadline());
  const Result<void> answer = pong ? Result<void>() : Result<void>(pong.error());
  log_.report({"readiness", "Redis"}, answer);
  co_return answer;
}

Deadline Readiness::ping_deadline() const {
  return Clock::now() + std::min(engine_.config.server.deadline, longest_ping);
}

}  // namespace hotrow
