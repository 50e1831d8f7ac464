#include "job/store.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "base/scope.hpp"
#include "sql/database.hpp"

namespace hotrow::job {
namespace {

constexpr auto jobs_source = "jobs";
constexpr auto tasks_source = "tasks";

// Counts only where there is something to count, so that a thousand jobs without tasks cost no statement.
void select_counts(TaskTable& tasks, const TaskTable::Earliest& earliest, JobStatus& job) {
  TaskCounts& counts = job.tasks.emplace();
  const auto first = earliest.find({job.name, TaskState::waiting});
  if (first != earliest.end() && first->second <= tasks.clock().now) {
    counts.oldest_due = first->second;
    tasks.select_count(job.name, TaskState::waiting, counts.due);
  }
  if (counts.oldest_due || earliest.contains({job.name, TaskState::running}))
    tasks.select_count(job.name, TaskState::running, counts.running);
  if (earliest.contains({job.name, TaskState::failed}))
    tasks.select_count(job.name, TaskState::failed, counts.failed);
}

Result<std::vector<JobStatus>> read_statuses(sql::Connection& connection,
                                             const std::vector<const Plan*>& plans) {
  std::vector<std::string> names;
  names.reserve(plans.size());
  for (const Plan* plan : plans) names.push_back(plan->name);
  std::map<std::string, Stored> jobs;
  TaskTable::Earliest earliest;
  TaskTable tasks(connection);
  select_jobs(tasks.reads(), connection.dialect(), names, jobs);
  tasks.select_earliest(std::array{TaskState::waiting, TaskState::running, TaskState::failed}, earliest);
  tasks.read();

  std::vector<JobStatus> statuses;
  statuses.reserve(plans.size());
  for (const Plan* plan : plans) statuses.push_back(status_of(*plan, jobs[plan->name].state));
  for (JobStatus& job : statuses) select_counts(tasks, earliest, job);
  tasks.read();
  return statuses;
}

Result<Task> read_task(sql::Connection& connection, const Plan& plan, const std::string& id) {
  Result<Task> found = no_such_task();
  TaskTable tasks(connection);
  tasks.select(plan.name, {&id, 1}, sql::Lock::none, [&](const StoredTask& task) { found = view_of(task); });
  tasks.read();
  return found;
}

Result<JobStore::Due> read_due(sql::Connection& connection, Duration horizon) {
  std::map<std::string, Time> ticks;
  TaskTable::Earliest earliest;
  TaskTable tasks(connection);
  select_due(tasks.reads(), connection.dialect(), horizon, ticks);
  tasks.select_earliest(std::array{TaskState::waiting, TaskState::running}, earliest);
  tasks.read();

  const DatabaseTime& clock = tasks.clock();
  JobStore::Due soon;
  for (const auto& [job, time] : ticks) soon.ticks[job] = clock.by(time);
  for (const auto& [group, time] : earliest) {
    if (time > clock.now + horizon) continue;
    Deadline& first = soon.tasks.try_emplace(group.first, Deadline::max()).first->second;
    first = std::min(first, clock.by(time));
  }
  return soon;
}

Result<bool> purge_some(sql::Connection& connection, const std::vector<const Plan*>& plans) {
  constexpr std::array finished{TaskState::succeeded, TaskState::failed, TaskState::cancelled};
  TaskTable::Earliest earliest;
  TaskTable tasks(connection);
  tasks.select_earliest(finished, earliest);
  tasks.read();
  for (const Plan* plan : plans) {
    const Time limit = tasks.clock().now - plan->config.retain;
    for (const TaskState state : finished) {
      const auto oldest = earliest.find({plan->name, state});
      if (oldest == earliest.end() || oldest->second >= limit) continue;
      if (TaskTable(connection).purge(plan->name, state, limit)) return true;
    }
  }
  return false;
}

}  // namespace

JobStore::JobStore(Context context)
    : context_(context),
      changes_(context, {.name = "job",
                         .source = jobs_source,
                         .decide = decltype(changes_)::in_batches([](sql::Connection& connection) {
                           return Batch(connection, sql::Lock::skip);
                         })}),
      task_changes_(context, {.name = "task",
                              .source = tasks_source,
                              .decide = decltype(task_changes_)::in_batches([](sql::Connection& connection) {
                                return TaskBatch(connection, sql::Lock::skip);
                              })}),
      claims_(context, {.name = "task.claim",
                        .source = tasks_source,
                        .decide = decltype(claims_)::in_batches(
                            [](sql::Connection& connection) { return ClaimBatch(connection); })}) {}

// A locked row is mostly another instance making the same claim. Asking again shortly costs less than a
// waiter for each of a thousand such rows. A write that is rejected has mostly met the same id from another
// instance, and is a replay the second time.
template <class Request, class Answer>
Call<Answer> JobStore::submit(commit::GroupCommit<Request, Answer>& batches, Request request) {
  const Deadline deadline = context_.deadline();
  Backoff backoff(Duration(100));
  bool was_rejected = false;
  while (true) {
    Result<Answer> answer = co_await batches.submit(request, deadline);
    if (answer) co_return answer;
    const Code code = answer.error().code;
    if (code == Code::rejected && !std::exchange(was_rejected, true)) continue;
    if (code != Code::busy) co_return answer;
    const Duration pause = Duration(10) + backoff.next();
    if (Clock::now() + pause >= deadline) co_return Error(Code::unavailable, answer.error().detail);
    std::ignore = co_await context_.loop.sleep(pause);
  }
}

template <class Work>
auto JobStore::read(Work work) {
  return context_.database->run(context_.deadline(), std::move(work), {.source = jobs_source});
}

Call<Changed> JobStore::change(Change change) { return submit(changes_, std::move(change)); }

Call<TaskChanged> JobStore::change(TaskChange change) { return submit(task_changes_, std::move(change)); }

Call<Claimed> JobStore::claim(TaskClaim request) {
  return claims_.submit(std::move(request), context_.deadline());
}

Call<std::vector<JobStatus>> JobStore::statuses(std::vector<const Plan*> plans) {
  return read(
      [plans = std::move(plans)](sql::Connection& connection) { return read_statuses(connection, plans); });
}

Call<std::vector<JobRun>> JobStore::runs(const Plan& plan) {
  return read([&plan](sql::Connection& connection) {
    return Result<std::vector<JobRun>>(read_runs(connection, plan));
  });
}

Call<Task> JobStore::task(const Plan& plan, std::string id) {
  return read(
      [&plan, id = std::move(id)](sql::Connection& connection) { return read_task(connection, plan, id); });
}

Call<JobStore::Due> JobStore::due_within(Duration horizon) {
  return read([horizon](sql::Connection& connection) { return read_due(connection, horizon); });
}

Call<bool> JobStore::purge(std::vector<const Plan*> plans) {
  return context_.database->run(
      context_.deadline(),
      [plans = std::move(plans)](sql::Connection& connection) { return purge_some(connection, plans); },
      {.source = tasks_source});
}

Call<void> JobStore::close() {
  std::ignore = co_await claims_.close();
  std::ignore = co_await task_changes_.close();
  co_return co_await changes_.close();
}

}  // namespace hotrow::job
