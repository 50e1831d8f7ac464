#include "client/stats_reader.hpp"

#include <algorithm>
#include <tuple>

#include "redis/client.hpp"
#include "sql/database.hpp"

namespace hotrow {

template <class T>
Call<T> StatsReader::run(std::function<Call<T>()> work) {
  co_await context_.loop.enter();
  if (scope_.is_closing()) co_return Error(Code::unavailable, "hotrow is shutting down");
  scope_.begin();
  Result<T> result = co_await work();
  scope_.end();
  co_return result;
}

Call<StoreStatus> StatsReader::ping() {
  return run<StoreStatus>([this] { return ping_stores(); });
}

Call<Activity> StatsReader::activity(ActivityQuery query) {
  return run<Activity>([this, query] { return Call<Activity>(Result<Activity>(read_activity(query))); });
}

Call<Stats> StatsReader::stats(StatsQuery query) {
  return run<Stats>([this, query = std::move(query)] { return read_stats(query); });
}

// Both at once, so that a store that is stuck does not use up the other's time.
Call<StoreStatus> StatsReader::ping_stores() const {
  const Deadline deadline = Clock::now() + std::chrono::seconds(2);
  const auto select = [](sql::Connection& connection) {
    connection.run("SELECT 1");
    return done;
  };
  std::optional<Call<void>> selecting;
  if (context_.database) selecting = context_.database->run(deadline, select, {.kind = sql::WorkKind::probe});
  StoreStatus status;
  if (context_.redis) {
    const auto pong = co_await context_.redis->send(redis::Command("PING"), deadline);
    status.redis = pong.has_value();
  }
  if (selecting) {
    const auto one = co_await *std::move(selecting);
    status.database = one.has_value();
  }
  co_return status;
}

// The database gets one read at a time, which takes no more than one connection from the requests. No read
// starts after the deadline, so a database that is stuck is not waited for again and again.
Call<Stats> StatsReader::read_stats(StatsQuery query) const {
  context_.loop.assert_current();
  StatsRequest request{.query = std::move(query)};
  for (const auto& feature : features_.all()) feature->stats(context_, request);
  if (!request.query.database) request.database_reads.clear();
  if (!request.query.redis) request.redis_reads.clear();

  const Deadline deadline = context_.deadline();
  for (const StatsRequest::Read& read : request.database_reads) {
    if (Clock::now() < deadline) std::ignore = co_await read();
  }
  std::vector<Call<void>> reading;
  reading.reserve(request.redis_reads.size());
  for (const StatsRequest::Read& read : request.redis_reads) reading.push_back(read());
  for (Call<void>& call : reading) std::ignore = co_await std::move(call);

  std::ranges::sort(request.stats.metrics, {},
                    [](const Metric& metric) { return std::tie(metric.name, metric.labels); });
  co_return std::move(request.stats);
}

Activity StatsReader::read_activity(const ActivityQuery& query) const {
  context_.loop.assert_current();
  Activity all;
  for (const auto& feature : features_.all()) feature->activity(query, all);
  for (const auto& [task, status] : context_.background.statuses())
    all.tasks.push_back({task.source, task.name, status.is_failing, status.failures});
  return all;
}

}  // namespace hotrow
