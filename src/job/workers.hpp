#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "job/queue.hpp"

namespace hotrow::job {

// Serves the workers of one job. It remembers nothing of their runs, so a worker may turn to any instance.
class Workers {
 public:
  Workers(SchedulerContext& context, JobQueue& queue) : context_(context), queue_(queue) {}

  // As the methods of Job, from any thread.
  Call<ClaimedRuns> claim(Claimant claimant, ClaimOptions options);
  Call<RenewedRuns> renew(std::vector<std::string> handles);
  Call<std::vector<std::string>> finish(std::vector<RunResult> results);

  // Makes the claim that has waited longest try again. For the loop only.
  void wake();
  // Whether a worker seems to be there, given whether any holds a run. For the loop only.
  bool are_present(bool hold_runs) const;

 private:
  Call<ClaimedRuns> claim_or_wait(Claimant claimant, ClaimOptions options, std::stop_token cancelled);
  Call<Claimed> take(Claimant claimant, std::size_t max);
  Call<void> wait(Deadline until, std::stop_token cancelled);
  Call<std::vector<std::string>> lost_among(std::vector<std::string> handles,
                                            std::vector<Call<RunChanged>> changes);
  // Both throw `invalid_request`.
  void require_worker_job() const;
  std::vector<RunId> runs_named(const std::vector<std::string>& handles) const;

  SchedulerContext& context_;
  JobQueue& queue_;
  std::list<std::stop_source> waiting_;  // a stop ends the wait
  std::uint64_t wakes_ = 0;
  std::optional<Deadline> last_call_;
};

}  // namespace hotrow::job
