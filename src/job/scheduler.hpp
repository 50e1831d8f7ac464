#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "job/runner.hpp"

namespace hotrow::job {

// All the jobs of one instance, at work.
class Scheduler {
 public:
  using Runners = std::map<std::string, std::unique_ptr<Runner>, std::less<>>;

  // Registers the jobs, which blocks and throws Failure, and starts them.
  static std::unique_ptr<Scheduler> open(Context context, sql::Connection& connection,
                                         std::vector<Binding> jobs);
  Scheduler(Context context, std::vector<Binding> jobs);

  // All from any thread.
  const Runners& runners() const { return runners_; }
  Call<std::vector<JobStatus>> statuses();
  // As Feature::catch_up().
  Call<void> catch_up(Time now, Deadline deadline);
  // Starts no more runs, and ends once those under way have. Their leases are renewed until then.
  Call<void> close();

 private:
  Call<void> poll();
  void wake_by(Work work, const std::map<std::string, Deadline>& times);
  Call<void> keep_purging();
  Call<void> purge();
  std::vector<const Plan*> plans() const;

  SchedulerContext context_;
  Runners runners_;
};

}  // namespace hotrow::job
