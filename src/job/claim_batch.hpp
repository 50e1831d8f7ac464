#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/limits.hpp"
#include "commit/verdict.hpp"
#include "job/task_table.hpp"

namespace hotrow::job {

// A request for some of a job's due tasks.
struct TaskClaim {
  Weight weight() const { return {.rows = max}; }

  const Plan* plan;
  Claimant claimant;
  std::size_t max = 1;
  bool yields_to_tick = false;  // it then gets no new tasks while the claimant could get a tick
};

// The runs that a claim has started, or had started before.
struct Claimed {
  std::vector<JobContext> runs;
  bool has_more = false;         // another claim, made at once, may get more tasks
  std::optional<Time> tick_due;  // when the same claimant could get a tick
  DatabaseTime database_time;
};

// The claims of one transaction. It blocks, and throws sql::Failure.
class ClaimBatch {
 public:
  explicit ClaimBatch(sql::Connection& connection) : dialect_(connection.dialect()), table_(connection) {}

  // Locks as many due tasks as the claims ask for together, and the running ones that they may get.
  void load(std::span<const TaskClaim* const> claims);
  commit::Verdict<Claimed> decide(const TaskClaim& request);
  void save(sql::Pipeline& pipeline);

 private:
  struct Candidate {
    StoredTask task;
    bool is_changed = false;
  };

  // Adds the task's run to `claimed` if the claim gets it.
  static void offer(Candidate& candidate, const TaskClaim& request, Claimed& claimed);

  const sql::Dialect& dialect_;
  TaskTable table_;
  std::map<std::string, Stored> jobs_;
  std::map<std::string, std::vector<Candidate>> candidates_;  // by job, in the order to hand them out
};

}  // namespace hotrow::job
