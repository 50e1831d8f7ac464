#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "job/tables.hpp"
#include "job/task_rules.hpp"

namespace hotrow::job {

// The statements on hotrow_task, for one connection. The `select` methods gather reads, and read() runs them.
// No read visits the tasks that wait for later. It blocks, and throws sql::Failure.
class TaskTable {
 public:
  using OnTask = std::function<void(StoredTask)>;
  // The lowest `due` of a job's tasks in a state. There is no entry where there is no such task.
  using Earliest = std::map<std::pair<std::string, TaskState>, Time>;

  explicit TaskTable(sql::Connection& connection);

  void select(const std::string& job, std::span<const std::string> ids, sql::Lock lock,
              const OnTask& on_task);
  // Locks the waiting tasks that have been due for longest, skipping those that are locked.
  void select_due(const std::string& job, std::size_t limit, const OnTask& on_task);
  // The ids of the running tasks that have lost their lease, or that one of these claims has started.
  void select_reclaimable(const std::string& job, std::span<const std::string> claim_ids,
                          std::vector<std::string>& ids);
  // For every job.
  void select_earliest(std::span<const TaskState> states, Earliest& earliest);
  // Counts the tasks in the state, up to TaskCounts::most. Of waiting tasks it counts only those that are
  // due.
  void select_count(const std::string& job, TaskState state, std::int64_t& count);
  // For reads of other tables that should share the round trip.
  sql::Pipeline& reads() { return reads_; }
  // Runs the reads that have been gathered. The first call also reads the clock.
  void read();
  const DatabaseTime& clock() const { return clock_; }

  // Both note a write. update() is for a row that is locked.
  void insert(const std::string& job, const StoredTask& task);
  void update(const std::string& job, const StoredTask& task);
  // Moves the writes into `pipeline`.
  void add_writes_to(sql::Pipeline& pipeline);

  // Deletes some of the tasks that reached the state before `time`, in a transaction of its own. Says whether
  // there may be more.
  bool purge(const std::string& job, TaskState state, Time time);

 private:
  void select_where(const std::string& condition, const OnTask& on_task);
  std::string in_state(const std::string& job, TaskState state) const;
  std::string with_ids(const std::string& job, std::span<const std::string> ids) const;
  std::string id_literal(const std::string& id) const;
  std::string progress_literals(const std::string& job, const StoredTask& task) const;
  StoredTask task_in(sql::Row row) const;
  Duration clock_lag(TaskState state) const;

  sql::Connection& connection_;
  const sql::Dialect& dialect_;
  const std::string table_;
  DatabaseTime clock_;
  bool has_read_ = false;
  sql::Pipeline reads_;
  sql::Insert inserts_;
  sql::Insert updates_;
};

}  // namespace hotrow::job
