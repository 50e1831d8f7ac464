#include "app/monitor/metrics.hpp"

#include <algorithm>
#include <ctime>
#include <fstream>

#include <unistd.h>

#include "app/monitor/exposition.hpp"
#include "app/monitor/monitor.hpp"

namespace hotrow::monitor {
namespace {

constexpr Duration longest_scrape_wait{3000};

double epoch_seconds(Time time) { return std::chrono::duration<double>(time.time_since_epoch()).count(); }

void add_process(Exposition& out, Time started_at) {
  std::int64_t pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident_pages;
  out.add({"hotrow_build_info", "Always 1."}, {{"version", HOTROW_VERSION}}, 1);
  out.add({"process_start_time_seconds", "When the process began to serve."}, {}, epoch_seconds(started_at));
  out.add({"process_cpu_seconds_total", "User and system CPU time."}, {},
          static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  out.add({"process_resident_memory_bytes", "Resident memory."}, {}, resident_pages * sysconf(_SC_PAGESIZE));
}

// A counter that starts at 1 has no increase, so a series in use has its failures from the start.
void add_series(Exposition& out, const Labels& labels, const Traffic::Series& series) {
  const auto add_count = [&](std::string_view code, std::uint64_t count) {
    Labels with_code = labels;
    with_code.push_back({"code", std::string(code)});
    out.add({"hotrow_http_requests_total", "Requests answered, by the code of the answer."}, with_code,
            count);
  };
  add_count("ok", series.successes);
  if (series.seconds.count() == 0) return;
  auto problems = series.problems;
  for (const Code code : failures) problems.try_emplace(code);
  for (const auto& [code, count] : problems) add_count(to_string(code), count);
  out.add({"hotrow_http_request_duration_seconds", "From a request's last byte until its answer is ready."},
          labels, series.seconds);
}

void add_traffic(Exposition& out, const Traffic& traffic) {
  for (const auto& [path, route] : traffic.table()) {
    for (const auto& [name, series] : route.by_name)
      add_series(out, {{"method", std::string(route.method)}, {"route", std::string(path)}, {"name", name}},
                 series);
  }
}

void add_source(Exposition& out, const std::string& id, const Activity::Source& source) {
  if (source.batches) {
    const Labels labels{{"source", id}};
    const auto& [sizes, seconds, queued] = *source.batches;
    out.add({"hotrow_batch_size", "Requests that shared one transaction or round trip."}, labels, sizes);
    out.add({"hotrow_batch_duration_seconds", "The time that a batch took."}, labels, seconds);
    out.add({"hotrow_queued_requests", "Requests that wait for the next batch."}, labels, queued);
  }
  if (source.intake) {
    const Labels labels{{"source", id}, {"topic", source.intake->topic}};
    out.add({"hotrow_intake_messages_total", "Orders read from Kafka."}, labels, source.intake->orders);
    out.add({"hotrow_intake_lag_messages", "Orders without a verdict, in this instance's partitions."},
            labels, source.intake->lag);
  }
}

void add_activity(Exposition& out, const Activity& activity) {
  for (const auto& [id, source] : activity.sources) add_source(out, id, source);
  for (const Activity::Task& task : activity.tasks) {
    const Labels labels{{"source", task.source}, {"task", task.name}};
    out.add({"hotrow_background_failing", "1 while the last run of a background task has failed."}, labels,
            task.is_failing);
    out.add({"hotrow_background_failures_total", "Runs of a background task that have failed."}, labels,
            task.failures);
  }
}

void add_troubles(Exposition& out, const Activity& activity, const Troubles& troubles) {
  const double now = epoch_seconds(wall_time());
  std::map<std::string, double> ages;
  for (const auto& [id, source] : activity.sources) ages[id] = 0;
  for (const auto& [id, trouble] : troubles.list(activity))
    ages[id] = std::max(0.0, now - epoch_seconds(trouble.since));
  for (const auto& [id, age] : ages) {
    out.add({"hotrow_trouble_seconds", "How long the source has been blocked or failing, or else 0."},
            {{"source", id}}, age);
  }
}

// An age is worked out at each scrape, so that it goes on rising while the database is stuck.
void add_backlogs(Exposition& out, const Stats& stats) {
  const double now = epoch_seconds(wall_time());
  for (const auto& [source, topics] : stats.backlogs) {
    for (const auto& [topic, waiting, since] : topics) {
      const Labels labels{{"source", source}, {"topic", topic}};
      out.add({"hotrow_relay_backlog_events", "Events that Kafka has yet to acknowledge."}, labels, waiting);
      out.add({"hotrow_relay_backlog_age_seconds", "The age of the oldest of them."}, labels,
              since ? std::max(0.0, now - epoch_seconds(*since)) : 0);
    }
  }
}

void add_snapshot(Exposition& out, const StatsSnapshot& snapshot) {
  for (const auto& [store, is_up] : snapshot.stores())
    out.add({"hotrow_store_up", "1 if the store answers this instance."}, {{"store", store}}, is_up);
  if (!snapshot.time) return;
  out.add({"hotrow_survey_timestamp_seconds", "When the figures from the stores were read."}, {},
          epoch_seconds(*snapshot.time));
  for (const Metric& metric : snapshot.stats.metrics) out.add(metric);
  add_backlogs(out, snapshot.stats);
}

Call<http::Response> scrape(Monitor& monitor, const Client& client, const http::Request& /*request*/) {
  (co_await monitor.stats.refresh(longest_scrape_wait)).value();
  const Result<Activity> activity = co_await client.activity();
  Exposition out;
  add_process(out, monitor.started_at);
  add_traffic(out, monitor.traffic);
  add_activity(out, activity.value());
  add_troubles(out, activity.value(), monitor.stats.latest().troubles);
  add_snapshot(out, monitor.stats.latest());
  co_return http::Response{.content_type = "text/plain; version=0.0.4; charset=utf-8",
                           .body = std::move(out).text()};
}

}  // namespace

http::Route metrics_route(Monitor& monitor) {
  return {"GET", "/metrics", std::bind_front(scrape, std::ref(monitor)), http::Access::read};
}

}  // namespace hotrow::monitor
