// What happens to a task, decided from its row and the database's time alone.
#pragma once

#include <optional>
#include <string>

#include "job/progress.hpp"

namespace hotrow::job {

// What the database stores of one task. An application may have inserted it, so the id, the payload and the
// traceparent may be anything.
struct StoredTask : Progress {
  bool operator==(const StoredTask&) const = default;

  std::string id;
  TaskState state = TaskState::waiting;
  Time at;
  Time due;  // when it may start, when its lease ends, or when it finished
  std::optional<std::string> payload;
  std::string traceparent;
};

// A call of Job::enqueue().
struct NewTask {
  std::string id;
  EnqueueOptions when;
  std::optional<std::string> payload;
  std::string traceparent;
};

// Checks what needs no database, and takes the white space out of the payload.
std::optional<Error> validate(NewTask& request);

// Both are false for a replay, and change nothing when they refuse.
Result<bool> enqueue(std::optional<StoredTask>& task, Time now, const NewTask& request);
Result<bool> cancel(std::optional<StoredTask>& task, Time now);

// Starts an attempt if one is due, and says whether it did. The same claim again gets the same attempt. A
// task that no handler could be given fails here, with no retry.
bool claim(const Plan& plan, StoredTask& task, Time now, const Claimant& claimant);
// Applies `rule` to the task's latest attempt, and moves the task on if that attempt has ended.
bool apply(const Plan& plan, StoredTask& task, Time now, const RunRule& rule);

// For the handler of a task that claim() has started.
JobContext context_of(const Plan& plan, const StoredTask& task);
// The task as the API shows it.
Task view_of(const StoredTask& task);
// The error for an id that no task has.
Error no_such_task();

}  // namespace hotrow::job
