#pragma once

#include <optional>
#include <string>

#include "base/alarm.hpp"
#include "job/attempt.hpp"

namespace hotrow::job {

// One job on this instance. Its alarm only says when to try a claim; the database decides.
//
// During a deploy, instances have different schedules, and the stored due time is that of whichever wrote
// last. So the alarm is always set for this instance's own next tick, and the poll can only bring it forward.
class Runner {
 public:
  Runner(SchedulerContext& context, Binding binding);

  const Plan& plan() const { return binding_.plan; }

  // From any thread.
  Call<JobStatus> status();
  Call<std::vector<JobRun>> runs() { return context_.store.runs(plan()); }
  // Validates `id`, and commits the command. With an id it is applied only once.
  Call<JobStatus> command(Command command, std::optional<std::string> id);

  // For the loop only.
  void wake();
  // Makes it try a claim at `time`, unless its alarm is set for an earlier one.
  void wake_by(Deadline time);
  // Disables the alarm for good.
  void stop_waking();

 private:
  Call<void> claim_and_perform();
  void expect(const Changed& seen);

  SchedulerContext& context_;
  const Binding binding_;
  Alarm alarm_;
  bool is_busy_ = false;
};

}  // namespace hotrow::job
