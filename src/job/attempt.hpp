#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "job/queue.hpp"

namespace hotrow::job {

// A run of a tick or a task that this instance has claimed. For the loop only.
class Attempt {
 public:
  // `granted` is the time of the claim.
  Attempt(SchedulerContext& context, const Binding& job, JobQueue& queue, JobContext run,
          const DatabaseTime& granted);

  // Runs the handler with the lease renewed, and records how it ended.
  Call<void> perform();

 private:
  Call<void> handle();
  Call<void> record(Outcome outcome);
  Call<void> keep_lease();
  Call<void> watch();
  void extend(const DatabaseTime& granted);
  void interrupt(Outcome reason);

  SchedulerContext& context_;
  const Binding& job_;
  const Plan& plan_;
  JobQueue& queue_;
  JobContext run_;
  const RunId id_;
  Deadline safe_until_;
  std::optional<Outcome> interruption_;
  std::stop_source stop_;
  std::stop_source ended_;
};

}  // namespace hotrow::job
