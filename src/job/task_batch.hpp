#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "base/limits.hpp"
#include "commit/verdict.hpp"
#include "job/task_table.hpp"

namespace hotrow::job {

// One of the rules, to be applied to the task with this id, or to its absence.
struct TaskChange {
  Weight weight() const { return {.rows = 1, .bytes = bytes}; }

  const Plan* plan;
  std::string id;
  std::function<Result<bool>(std::optional<StoredTask>&, Time now)> rule;
  bool only_adds = false;  // the rule leaves a task that exists as it is, so it needs no lock
  std::size_t bytes = 0;
};

// The change that applies `rule` to the task's latest attempt. It is not applied if the task is gone.
TaskChange change_of_run(const Plan& plan, std::string id, RunRule rule);

// The answer to a TaskChange, with the task after it.
struct TaskChanged {
  bool applied = false;  // what the rule returned
  std::optional<StoredTask> task;
  DatabaseTime database_time;
};

// The changes of one transaction. A task whose row it could not lock is `busy`. It blocks, and throws
// sql::Failure, which is `rejected` if another transaction has just added the same id.
class TaskBatch {
 public:
  TaskBatch(sql::Connection& connection, sql::Lock lock) : table_(connection), lock_(lock) {}

  void load(std::span<const TaskChange* const> changes);
  commit::Verdict<TaskChanged> decide(const TaskChange& change);
  void save(sql::Pipeline& pipeline);

 private:
  struct Row {
    std::optional<StoredTask> before;
    std::optional<StoredTask> after;
    bool is_ours = true;  // it is locked, or was not there
  };

  void select(std::span<const TaskChange* const> changes, sql::Lock lock,
              const std::function<bool(const TaskChange&)>& is_wanted);

  TaskTable table_;
  const sql::Lock lock_;
  std::map<std::pair<std::string, std::string>, Row> rows_;  // by job and id
};

}  // namespace hotrow::job
