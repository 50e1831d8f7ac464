#include "job/feature.hpp"

#include <chrono>
#include <tuple>
#include <utility>

#include "base/time.hpp"
#include "job/embedded.hpp"

namespace hotrow::job {
namespace {

void add_job_metrics(StatsRequest& request, const JobStatus& job) {
  const auto seconds = [](Time time) {
    return std::chrono::duration<double>(time.time_since_epoch()).count();
  };
  request.add_metric("hotrow_job_paused", "1 while the job is paused.", job.name, job.paused);
  request.add_metric("hotrow_job_running", "1 while a run is under way.", job.name, job.running.has_value());
  if (job.next_tick) {
    request.add_metric("hotrow_job_next_tick_timestamp_seconds",
                       "The next tick; in the past while one waits to be run.", job.name,
                       seconds(*job.next_tick));
  }
  const TaskCounts tasks = job.tasks.value_or(TaskCounts());
  request.add_metric("hotrow_job_tasks_due", "Tasks that wait although they are due, up to 10,000.", job.name,
                     tasks.due);
  request.add_metric("hotrow_job_tasks_running", "Tasks under a lease, up to 10,000.", job.name,
                     tasks.running);
  request.add_metric("hotrow_job_tasks_failed", "Failed tasks that are not yet purged, up to 10,000.",
                     job.name, tasks.failed);
  if (tasks.oldest_due) {
    request.add_metric("hotrow_job_oldest_due_task_timestamp_seconds",
                       "When the task that has waited longest fell due.", job.name,
                       seconds(*tasks.oldest_due));
  }
  if (!job.last_run) return;
  request.add_metric("hotrow_job_last_run_succeeded", "1 if the latest run that has ended was a success.",
                     job.name, job.last_run->state == RunState::succeeded);
  request.add_metric("hotrow_job_last_run_timestamp_seconds", "When that run started.", job.name,
                     seconds(job.last_run->started_at));
}

}  // namespace

const Scheduler::Runners& Feature::runners() const {
  static const Scheduler::Runners none;
  return scheduler_ ? scheduler_->runners() : none;
}

Call<std::vector<JobStatus>> Feature::statuses() const {
  if (!scheduler_) return Result<std::vector<JobStatus>>();
  return scheduler_->statuses();
}

sql::Schema Feature::schema() const {
  return {.files = sql::migration_files(embedded::names, embedded::all), .application_tables = {"task"}};
}

std::vector<sql::Declaration> Feature::bind(const BindContext& /*tables*/) {
  bindings_ = bind_jobs(config());
  return {};
}

void Feature::start(const Context& context, sql::Connection* connection) {
  if (!bindings_.empty()) scheduler_ = Scheduler::open(context, *connection, std::exchange(bindings_, {}));
}

void Feature::check(Findings& findings) const {
  const Time now = wall_time();
  for (const auto& entry : config().jobs) {
    findings.expect("jobs." + entry.first,
                    [&] { return Binding(config(), entry.first).describe_next_ticks(now); });
  }
}

void Feature::stats(const Context& /*context*/, StatsRequest& request) {
  const auto keep = [&request](std::vector<JobStatus> jobs) {
    for (const JobStatus& job : jobs) add_job_metrics(request, job);
    request.stats.jobs = std::move(jobs);
  };
  for (const auto& [name, runner] : runners()) {
    const JobQueue::Totals& totals = runner->queue().totals();
    request.add_metric("hotrow_job_task_successes_total",
                       "Successes of tasks that this instance has recorded.", name, totals.successes);
    request.add_metric("hotrow_job_task_failures_total",
                       "Failed attempts at tasks that this instance has recorded.", name, totals.failures);
  }
  request.database_reads.push_back(StatsRequest::read([this] { return statuses(); }, keep, "jobs"));
}

Call<void> Feature::catch_up(Time now, Deadline deadline) {
  if (!scheduler_) return done;
  return scheduler_->catch_up(now, deadline);
}

void Feature::close() {
  if (scheduler_) std::ignore = scheduler_->close().get();
}

}  // namespace hotrow::job
