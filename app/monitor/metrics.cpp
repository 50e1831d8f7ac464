#include "app/monitor/metrics.hpp"

#include <ctime>
#include <fstream>

#include <unistd.h>

#include "app/monitor/exposition.hpp"
#include "app/monitor/monitor.hpp"
#include "client/engine.hpp"
#include "stock/service.hpp"

namespace hotrow::monitor {
namespace {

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

void add_batches(Exposition& out, const Sources& sources) {
  for (const auto& [id, source] : sources) {
    if (!source.batching) continue;
    const Labels labels{{"source", id}};
    const auto& [sizes, seconds, queued] = source.batching();
    out.add({"hotrow_batch_size", "Requests that shared one transaction or round trip."}, labels, sizes);
    out.add({"hotrow_batch_duration_seconds", "The time that a batch took."}, labels, seconds);
    out.add({"hotrow_queued_requests", "Requests that wait for the next batch."}, labels, queued);
  }
}

void add_intake(Exposition& out, const Engine& engine) {
  for (const auto& [name, pool] : engine.pools) {
    const auto& intake = pool->binding().config.intake;
    if (!intake) continue;
    const Labels labels{{"source", pool->binding().source}, {"topic", intake->topic}};
    out.add({"hotrow_intake_messages_total", "Orders read from Kafka."}, labels, pool->intake_orders.load());
    out.add({"hotrow_intake_lag_messages", "Orders without a verdict, in this instance's partitions."},
            labels, pool->intake_lag.load());
  }
}

void add_background(Exposition& out, const Background& background) {
  for (const auto& [task, status] : background.statuses()) {
    const Labels labels{{"source", task.source}, {"task", task.name}};
    out.add({"hotrow_background_failing", "1 while the last run of a background task has failed."}, labels,
            status.is_failing);
    out.add({"hotrow_background_failures_total", "Runs of a background task that have failed."}, labels,
            status.failures);
  }
}

void add_holds(Exposition& out, const Survey& survey) {
  for (const auto& [name, stats] : survey.pools) {
    const Labels labels{{"name", name}};
    out.add({"hotrow_stock_holds", "Reservations that are held."}, labels, stats.holds);
    out.add({"hotrow_stock_overdue_holds", "Holds past their deadline whose units are not back yet."}, labels,
            stats.overdue_holds);
  }
}

void add_counters(Exposition& out, const Survey& survey) {
  for (const auto& [name, keys] : survey.pending)
    out.add({"hotrow_flush_pending_keys", "Keys whose count waits in Redis for a flush."}, {{"name", name}},
            keys);
  for (const auto& [name, arrears] : survey.arrears) {
    const Labels labels{{"name", name}};
    out.add({"hotrow_flush_deferred_rows", "Rows that were locked, or rejected their count."}, labels,
            arrears.deferred);
    out.add({"hotrow_flush_dropped_total", "Counts that a floor, a missing row or an overflow has dropped."},
            labels, arrears.dropped);
    out.add({"hotrow_search_backlog_rows", "Rows whose count the search index has yet to get."}, labels,
            arrears.unindexed);
  }
}

void add_backlogs(Exposition& out, const Survey& survey) {
  const double now = epoch_seconds(wall_time());
  for (const auto& [source, topics] : survey.backlogs) {
    for (const auto& [topic, waiting, since] : topics) {
      const Labels labels{{"source", source}, {"topic", topic}};
      out.add({"hotrow_relay_backlog_events", "Events that Kafka has yet to acknowledge."}, labels, waiting);
      out.add({"hotrow_relay_backlog_age_seconds", "The age of the oldest of them."}, labels,
              since ? std::max(0.0, now - epoch_seconds(*since)) : 0);
    }
  }
}

void add_job(Exposition& out, const JobStatus& job) {
  const Labels labels{{"name", job.name}};
  out.add({"hotrow_job_paused", "1 while the job is paused."}, labels, job.paused);
  out.add({"hotrow_job_running", "1 while a run is under way."}, labels, job.running.has_value());
  if (job.next_tick) {
    out.add(
        {"hotrow_job_next_tick_timestamp_seconds", "The next tick; in the past while one waits to be run."},
        labels, epoch_seconds(*job.next_tick));
  }
  if (!job.last_run) return;
  out.add({"hotrow_job_last_run_succeeded", "1 if the latest run that has ended was a success."}, labels,
          job.last_run->state == RunState::succeeded);
  out.add({"hotrow_job_last_run_timestamp_seconds", "When that run started."}, labels,
          epoch_seconds(job.last_run->started_at));
}

void add_survey(Exposition& out, const Survey& survey) {
  for (const auto& [store, is_up] : survey.stores)
    out.add({"hotrow_store_up", "1 if the store answers this instance."}, {{"store", store}}, is_up);
  if (!survey.time) return;
  out.add({"hotrow_survey_timestamp_seconds", "When the figures from the stores were read."}, {},
          epoch_seconds(*survey.time));
  add_holds(out, survey);
  add_counters(out, survey);
  add_backlogs(out, survey);
  for (const JobStatus& job : survey.jobs) add_job(out, job);
}

Call<http::Response> scrape(Monitor& monitor, const Client& client, const http::Request& /*request*/) {
  co_await monitor.surveyor.refresh();
  Exposition out;
  add_process(out, monitor.started_at);
  add_traffic(out, monitor.traffic);
  add_batches(out, monitor.sources);
  add_intake(out, client.engine());
  add_background(out, client.engine().background);
  add_survey(out, monitor.surveyor.latest());
  co_return http::Response{.content_type = "text/plain; version=0.0.4; charset=utf-8",
                           .body = std::move(out).text()};
}

}  // namespace

http::Route metrics_route(Monitor& monitor) {
  return {"GET", "/metrics", std::bind_front(scrape, std::ref(monitor))};
}

}  // namespace hotrow::monitor
