#include "client/stats_reader.hpp"

#include <algorithm>
#include <tuple>

#include "client/engine.hpp"

namespace hotrow {

StatsReader::StatsReader(Engine& engine) : engine_(engine), scope_(engine.loop) {}

template <class T>
Call<T> StatsReader::run(std::function<Call<T>()> work) {
  co_await engine_.loop.enter();
  if (scope_.is_closing()) co_return Error(Code::unavailable, "hotrow is shutting down");
  scope_.begin();
  Result<T> result = co_await work();
  scope_.end();
  co_return result;
}

Call<Activity> StatsReader::activity(ActivityQuery query) {
  return run<Activity>([this, query] { return Call<Activity>(Result<Activity>(read_activity(query))); });
}

Call<Stats> StatsReader::stats(StatsQuery query) {
  return run<Stats>([this, query = std::move(query)] { return read_stats(query); });
}

// The database gets one read at a time, which takes no more than one connection from the requests. No read
// starts after the deadline, so a database that is stuck is not waited for again and again.
Call<Stats> StatsReader::read_stats(StatsQuery query) const {
  engine_.loop.assert_current();
  StatsRequest request{.query = std::move(query)};
  for (Feature* feature : engine_.features.started()) feature->stats(engine_.context(), request);
  if (!request.query.database) request.database_reads.clear();
  if (!request.query.redis) request.redis_reads.clear();

  const Deadline deadline = engine_.context().deadline();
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
  engine_.loop.assert_current();
  Activity all;
  for (Feature* feature : engine_.features.started()) feature->activity(query, all);
  for (const auto& [task, status] : engine_.background.statuses())
    all.tasks.push_back({task.source, task.name, status.is_failing, status.failures});
  return all;
}

}  // namespace hotrow
