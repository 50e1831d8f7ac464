#include "job/store.hpp"

#include <tuple>

#include "base/scope.hpp"
#include "sql/database.hpp"

namespace hotrow::job {
namespace {

constexpr auto jobs_source = "jobs";

Result<std::vector<JobStatus>> read_statuses(sql::Connection& connection,
                                             const std::vector<const Plan*>& plans) {
  std::vector<std::string> names;
  names.reserve(plans.size());
  for (const Plan* plan : plans) names.push_back(plan->name);
  std::map<std::string, Stored> jobs;
  sql::Pipeline pipeline;
  select_jobs(pipeline, connection.dialect(), names, jobs);
  connection.run(std::move(pipeline));

  std::vector<JobStatus> statuses;
  statuses.reserve(plans.size());
  for (const Plan* plan : plans) statuses.push_back(status_of(*plan, jobs[plan->name].state));
  return statuses;
}

}  // namespace

JobStore::JobStore(Context context)
    : context_(context),
      changes_(context, {.name = "job",
                         .source = jobs_source,
                         .decide = decltype(changes_)::in_batches([](sql::Connection& connection) {
                           return Batch(connection, sql::Lock::skip);
                         })}) {}

// A locked row is mostly another instance making the same claim. Asking again shortly costs less than a
// waiter for each of a thousand such rows.
Call<Changed> JobStore::change(Change change) {
  const Deadline deadline = context_.deadline();
  Backoff backoff(Duration(100));
  while (true) {
    auto changed = co_await changes_.submit(change, deadline);
    if (changed || changed.error().code != Code::busy) co_return changed;
    const Duration pause = Duration(10) + backoff.next();
    if (Clock::now() + pause >= deadline) co_return Error(Code::unavailable, changed.error().detail);
    std::ignore = co_await context_.loop.sleep(pause);
  }
}

Call<std::vector<JobStatus>> JobStore::statuses(std::vector<const Plan*> plans) {
  return context_.database->run(
      context_.deadline(),
      [plans = std::move(plans)](sql::Connection& connection) { return read_statuses(connection, plans); },
      {.source = jobs_source});
}

Call<std::vector<JobRun>> JobStore::runs(const Plan& plan) {
  return context_.database->run(context_.deadline(),
                                [&plan](sql::Connection& connection) {
                                  return Result<std::vector<JobRun>>(read_runs(connection, plan));
                                },
                                {.source = jobs_source});
}

Call<std::map<std::string, Deadline>> JobStore::due_within(Duration horizon) {
  return context_.database->run(context_.deadline(),
                                [horizon](sql::Connection& connection) {
                                  const auto waits = read_due(connection, horizon);
                                  const Deadline answered = Clock::now();
                                  std::map<std::string, Deadline> times;
                                  for (const auto& [name, wait] : waits) times[name] = answered + wait;
                                  return Result<decltype(times)>(std::move(times));
                                },
                                {.source = jobs_source});
}

}  // namespace hotrow::job
