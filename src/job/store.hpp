#pragma once

#include <map>
#include <string>
#include <vector>

#include "commit/group_commit.hpp"
#include "job/batch.hpp"
#include "job/claim_batch.hpp"
#include "job/task_batch.hpp"

namespace hotrow::job {

// The jobs' shared state. Changes that arrive together share a transaction. Any thread may call it, and the
// plans must outlive the calls.
class JobStore {
 public:
  // By job, when a claim is worth trying.
  struct Due {
    std::map<std::string, Deadline> ticks;
    std::map<std::string, Deadline> tasks;
  };

  explicit JobStore(Context context);

  // Both commit the change. They retry while its row is locked, and are `unavailable` if that lasts until the
  // deadline.
  Call<Changed> change(Change change);
  Call<TaskChanged> change(TaskChange change);
  Call<Claimed> claim(TaskClaim request);

  Call<std::vector<JobStatus>> statuses(std::vector<const Plan*> plans);
  // The job's history, newest first.
  Call<std::vector<JobRun>> runs(const Plan& plan);
  Call<Task> task(const Plan& plan, std::string id);
  // The jobs that have work due soon.
  Call<Due> due_within(Duration horizon);
  // Deletes some of the tasks that finished longer ago than their job's `retain`. Says whether there may be
  // more.
  Call<bool> purge(std::vector<const Plan*> plans);

  // Refuses new changes, and ends once the accepted ones are answered.
  Call<void> close();

 private:
  template <class Request, class Answer>
  Call<Answer> submit(commit::GroupCommit<Request, Answer>& batches, Request request);
  template <class Work>
  auto read(Work work);

  const Context context_;
  commit::GroupCommit<Change, Changed> changes_;
  commit::GroupCommit<TaskChange, TaskChanged> task_changes_;
  commit::GroupCommit<TaskClaim, Claimed> claims_;
};

}  // namespace hotrow::job
