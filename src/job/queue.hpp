#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/alarm.hpp"
#include "job/context.hpp"

namespace hotrow::job {

// The two kinds of run.
enum class Work { tick, tasks };

// Names one run of a job.
struct RunId {
  std::optional<std::string> task;  // none for a tick
  std::int64_t token = 0;
};

// The answer to a renewal or a result.
struct RunChanged {
  bool applied = false;  // false if the run had ended in another way
  DatabaseTime database_time;
};

// One job's ticks and tasks, as this instance's handlers and its workers both take them. Its alarms only say
// when to try a claim; the database decides. For the loop only.
//
// During a deploy, instances have different schedules, and the stored due time is that of whichever wrote
// last. So the alarm is always set for this instance's own next tick, and the poll can only bring it forward.
class JobQueue {
 public:
  // The results of tasks that this instance has recorded.
  struct Totals {
    std::uint64_t successes = 0;
    std::uint64_t failures = 0;
  };

  JobQueue(SchedulerContext& context, const Plan& plan, const std::function<void(Work)>& on_due);

  const Plan& plan() const { return plan_; }
  const Totals& totals() const { return totals_; }

  // Gives one run or none.
  Call<Claimed> claim_tick(Claimant claimant);
  Call<Claimed> claim_tasks(Claimant claimant, std::size_t max, bool yields_to_tick = false);
  Call<RunChanged> renew(const RunId& run);
  // The same outcome again counts as applied.
  Call<RunChanged> finish(RunId run, Outcome outcome);

  // Both commit the change, and set the alarms for what it makes due.
  Call<Changed> change(Change change);
  Call<TaskChanged> change(TaskChange change);

  // Calls `on_due` at `time`, unless the alarm is set for an earlier one.
  void wake_by(Work work, Deadline time);
  // Disables the alarms for good.
  void stop_waking();

 private:
  Call<RunChanged> change_run(const RunId& run, RunRule rule);
  void expect(const Changed& seen);

  SchedulerContext& context_;
  const Plan& plan_;
  Alarm tick_alarm_;
  Alarm task_alarm_;
  Totals totals_;
};

// Between the claims of a job that is paused, or whose last claim failed.
inline constexpr Duration least_pause = std::chrono::seconds(1);

}  // namespace hotrow::job
