#include "client/stats_reader.hpp"

#include <algorithm>
#include <memory>
#include <stop_token>
#include <tuple>

#include "client/engine.hpp"
#include "feature/stats.hpp"
#include "hotrow/trace.hpp"

namespace hotrow {
namespace {

constexpr Duration longest_stats_read{2000};
// A read that takes longer no longer keeps the next from starting.
constexpr Duration slow_stats_read{100};

// The features take their deadlines from Context::deadline(), which a trace can shorten.
Call<void> start_read(const StatsRequest::Read& read, Deadline deadline) {
  const auto trace = std::make_shared<Trace>();
  trace->deadline = deadline;
  const TraceScope scope(trace);
  return read.run();
}

Call<void> run_read(const StatsRequest::Read& read, Duration limit, Stats& stats, std::stop_source ended) {
  const Deadline start = Clock::now();
  const Result<void> outcome = co_await start_read(read, start + limit);
  ended.request_stop();
  if (outcome || read.source.empty()) co_return done;
  Stats::Failure failure{.reason = outcome.error().detail,
                         .took = std::chrono::ceil<Duration>(Clock::now() - start)};
  failure.is_late = failure.took >= limit;
  if (failure.is_late)
    failure.reason = "reading its figures takes too long: a table is locked, or the database is slow";
  stats.failures[read.source] = std::move(failure);
  co_return done;
}

}  // namespace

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

// A database that answers gets one read at a time, which takes only one connection from the requests.
Call<Stats> StatsReader::read_stats(StatsQuery query) const {
  engine_.loop.assert_current();
  StatsRequest request{.query = std::move(query)};
  for (Feature* feature : engine_.features.started()) feature->stats(engine_.context(), request);
  if (!request.query.database) request.database_reads.clear();
  if (!request.query.redis) request.redis_reads.clear();

  const Duration limit = std::min(longest_stats_read, engine_.context().timeout);
  Scope reads(engine_.loop);
  for (const StatsRequest::Read& read : request.redis_reads)
    reads.spawn(run_read(read, limit, request.stats, std::stop_source()));
  for (const StatsRequest::Read& read : request.database_reads) {
    if (request.query.skipped.contains(read.source)) continue;
    const std::stop_source ended;
    reads.spawn(run_read(read, limit, request.stats, ended));
    std::ignore = co_await engine_.loop.sleep(slow_stats_read, ended.get_token());
  }
  std::ignore = co_await reads.close();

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
