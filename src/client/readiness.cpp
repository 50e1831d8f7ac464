#include "client/readiness.hpp"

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
  context_.loop.assert_current();
  const Deadline deadline = std::min(context_.deadline(), Clock::now() + longest_ping);
  if (context_.database) {
    const auto query = [](sql::Connection& connection) {
      connection.run("SELECT version FROM " + connection.dialect().own("schema"));
      return done;
    };
    const auto answer = co_await context_.database->run(deadline, query, {.kind = sql::WorkKind::probe});
    const Result<void> ready = report("the database", answer);
    if (!ready) co_return ready;
  }
  if (!context_.redis) co_return done;
  const auto answer = co_await context_.redis->send(redis::Command("PING"), deadline);
  co_return report("Redis", answer ? Result<void>() : Result<void>(answer.error()));
}

// The driver's words name hosts and users, so they go only to the log.
Result<void> Readiness::report(const std::string& store, const Result<void>& answer) {
  log_.report({"readiness", store}, answer);
  if (answer) return done;
  return Error(Code::unavailable, store + " does not answer");
}

}  // namespace hotrow
