#include "client/readiness.hpp"

#include "base/log.hpp"
#include "redis/client.hpp"
#include "sql/database.hpp"

namespace hotrow {
namespace {

constexpr Duration longest_ping{2000};
// A little longer, so that whoever starts a ping hears which store is silent.
constexpr Duration longest_probe = longest_ping + Duration(250);

}  // namespace

Call<void> Readiness::ask() {
  co_await context_.loop.enter();
  if (scope_.is_closing()) co_return Error(Code::unavailable, "hotrow is shutting down");
  Call<void> answer = pings_.join(Clock::now() + longest_probe, [this] { return ping(); });
  co_return co_await std::move(answer);
}

Call<void> Readiness::ping() {
  const Deadline deadline = std::min(context_.deadline(), Clock::now() + longest_ping);
  if (context_.database) {
    const auto query = [](sql::Connection& connection) {
      connection.run("SELECT version FROM " + connection.dialect().own("schema"));
      return done;
    };
    const auto answer = co_await context_.database->run(deadline, query, {.kind = sql::WorkKind::probe});
    if (!answer) co_return not_ready("the database", answer.error());
  }
  if (context_.redis) {
    const auto answer = co_await context_.redis->send(redis::Command("PING"), deadline);
    if (!answer) co_return not_ready("Redis", answer.error());
  }
  if (!std::exchange(failing_, {}).empty()) log::info("ready again");
  co_return done;
}

// The driver's words name hosts and users, so they go only to the log.
Error Readiness::not_ready(std::string_view store, const Error& cause) {
  if (std::exchange(failing_, store) != store) log::warn("not ready: {}: {}", store, cause.detail);
  return Error(Code::unavailable, fmt::format("{} does not answer", store));
}

}  // namespace hotrow
