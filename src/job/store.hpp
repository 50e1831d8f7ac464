#pragma once

#include <map>
#include <string>
#include <vector>

#include "commit/group_commit.hpp"
#include "job/batch.hpp"

namespace hotrow::job {

// The jobs' shared state. Changes that fall due together share a transaction. Any thread may call it.
class JobStore {
 public:
  explicit JobStore(Context context);

  // Commits the change. It retries while the job's row is locked, and is `unavailable` if that lasts until
  // the deadline.
  Call<Changed> change(Change change);
  // The plans must outlive the call.
  Call<std::vector<JobStatus>> statuses(std::vector<const Plan*> plans);
  // The job's history, newest first. `plan` must outlive the call.
  Call<std::vector<JobRun>> runs(const Plan& plan);
  // The jobs that fall due soon, and when.
  Call<std::map<std::string, Deadline>> due_within(Duration horizon);

  // Refuses new changes, and ends once the accepted ones are answered.
  Call<void> close() { return changes_.close(); }

 private:
  const Context context_;
  commit::GroupCommit<Change, Changed> changes_;
};

}  // namespace hotrow::job
