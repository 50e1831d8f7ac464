#include "job/task_batch.hpp"

#include <vector>

namespace hotrow::job {

TaskChange change_of_run(const Plan& plan, std::string id, RunRule rule) {
  return {.plan = &plan,
          .id = std::move(id),
          .rule = [&plan, rule = std::move(rule)](std::optional<StoredTask>& task, Time now) -> Result<bool> {
            return task && job::apply(plan, *task, now, rule);
          }};
}

// The second round trip is only for rows that the first did not return, and tells locked from missing.
void TaskBatch::load(std::span<const TaskChange* const> changes) {
  select(changes, sql::Lock::none, [](const TaskChange& change) { return change.only_adds; });
  select(changes, lock_, [](const TaskChange& change) { return !change.only_adds; });
  table_.read();
  select(changes, sql::Lock::none, [this](const TaskChange& change) {
    return !change.only_adds && !rows_.contains({change.plan->name, change.id});
  });
  table_.read();
}

commit::Verdict<TaskChanged> TaskBatch::decide(const TaskChange& change) {
  Row& row = rows_[{change.plan->name, change.id}];
  if (!row.is_ours && !change.only_adds) return Error(Code::busy, "the task's row is locked");
  const Result<bool> applied = change.rule(row.after, table_.clock().now);
  if (!applied) return applied.error();
  return TaskChanged{*applied, row.after, table_.clock()};
}

void TaskBatch::save(sql::Pipeline& pipeline) {
  for (const auto& [key, row] : rows_) {
    if (row.after == row.before) continue;
    if (row.before) {
      table_.update(key.first, *row.after);
    } else {
      table_.insert(key.first, *row.after);
    }
  }
  table_.add_writes_to(pipeline);
}

void TaskBatch::select(std::span<const TaskChange* const> changes, sql::Lock lock,
                       const std::function<bool(const TaskChange&)>& is_wanted) {
  std::map<std::string, std::vector<std::string>> ids;
  for (const TaskChange* change : changes) {
    if (is_wanted(*change)) ids[change->plan->name].push_back(change->id);
  }
  for (const auto& entry : ids) {
    table_.select(entry.first, entry.second, lock, [this, job = entry.first, lock](const StoredTask& task) {
      rows_[{job, task.id}] = {.before = task, .after = task, .is_ours = lock != sql::Lock::none};
    });
  }
}

}  // namespace hotrow::job
