#include "job/task_rules.hpp"

#include <chrono>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "hotrow/trace.hpp"

namespace hotrow {

std::string_view to_string(TaskState state) {
  switch (state) {
    case TaskState::waiting: return "waiting";
    case TaskState::running: return "running";
    case TaskState::succeeded: return "succeeded";
    case TaskState::failed: return "failed";
    case TaskState::cancelled: return "cancelled";
  }
  return {};
}

}  // namespace hotrow

namespace hotrow::job {
namespace {

constexpr std::chrono::days longest_delay(3653);

// The payload without white space. JSON's null is the same as none.
Result<std::optional<std::string>> compact_payload(const std::optional<std::string>& payload) {
  if (!payload) return payload;
  if (payload->size() > limits::data_bytes)
    return Error(Code::too_large, fmt::format("payload is larger than {} KiB", limits::data_bytes >> 10));
  const Result<json::Value> value = json::parse(*payload, "payload");
  if (!value) return value.error();
  return value->is_null() ? std::nullopt : std::optional(json::write(*value));
}

std::optional<std::string> payload_if_valid(const StoredTask& task) {
  const auto payload = compact_payload(task.payload);
  return payload ? *payload : std::nullopt;
}

std::optional<Error> check_row(const StoredTask& task) {
  if (const auto payload = compact_payload(task.payload); !payload) return payload.error();
  return check_id("id", task.id);
}

// Brings a running task into line with its attempt.
void follow_run(const JobConfig& config, StoredTask& task) {
  if (task.state != TaskState::running) return;
  if (task.is_running()) {
    task.due = task.leased_until;
  } else if (const auto retry = retry_time(config, *task.run)) {
    task.state = TaskState::waiting;
    task.due = *retry;
  } else {
    task.state = task.run->state == RunState::succeeded ? TaskState::succeeded : TaskState::failed;
    task.due = *task.run->finished_at;
  }
}

}  // namespace

std::optional<Error> validate(NewTask& request) {
  const auto& [at, delay] = request.when;
  if (auto error = check_id("id", request.id)) return error;
  if (at && delay) return Error(Code::invalid_request, "give at or delay_ms, not both");
  if (at && *at < Time()) return Error(Code::invalid_request, "at must not be before 1970");
  if (delay && (*delay < Duration(0) || *delay > longest_delay))
    return Error(Code::invalid_request, "delay_ms must be from 0 to ten years");
  auto payload = compact_payload(request.payload);
  if (!payload) return payload.error();
  request.payload = *std::move(payload);
  return std::nullopt;
}

Result<bool> enqueue(std::optional<StoredTask>& task, Time now, const NewTask& request) {
  const std::optional<Time>& at = request.when.at;
  if (task) {
    if (at.value_or(task->at) != task->at || !json::same(payload_if_valid(*task), request.payload))
      return id_reused();
    return false;
  }
  if (at && *at > now + longest_delay) return Error(Code::invalid_request, "at must be within ten years");
  task = StoredTask();
  task->id = request.id;
  task->at = task->due = at.value_or(now + request.when.delay.value_or(Duration(0)));
  task->payload = request.payload;
  task->traceparent = request.traceparent;
  return true;
}

Result<bool> cancel(std::optional<StoredTask>& task, Time now) {
  if (!task) return no_such_task();
  if (task->state == TaskState::cancelled) return false;
  if (task->state != TaskState::waiting) {
    Error error(Code::wrong_state, "only a task that is waiting can be cancelled");
    error.state = to_string(task->state);
    return error;
  }
  task->state = TaskState::cancelled;
  task->due = now;
  return true;
}

bool claim(const Plan& plan, StoredTask& task, Time now, const Claimant& claimant) {
  const bool is_renewed = task.is_held_by(claimant) && renew(plan, task, now, task.run->token);
  expire(task, now);
  follow_run(plan.config, task);
  if (task.state != TaskState::waiting || task.due > now) return is_renewed;

  // The first token is the time, so that tokens also rise when an id is used again after its purge.
  start(plan, task, now, task.run ? next_attempt(*task.run) : JobRun{.tick = task.at, .token = to_ms(now)},
        claimant);
  if (const auto error = check_row(task)) {
    finish(task, now, task.run->token, failure(error->detail));
    task.state = TaskState::failed;
    task.due = now;
    return false;
  }
  task.state = TaskState::running;
  task.due = task.leased_until;
  return true;
}

bool apply(const Plan& plan, StoredTask& task, Time now, const RunRule& rule) {
  const bool applied = rule(task, now);
  follow_run(plan.config, task);
  return applied;
}

JobContext context_of(const Plan& plan, const StoredTask& task) {
  JobContext context = context_of(plan, *task.run);
  context.id = task.id;
  context.payload = payload_if_valid(task);
  context.traceparent = Trace(task.traceparent).traceparent();
  return context;
}

Task view_of(const StoredTask& task) {
  const bool has_finished = task.state != TaskState::waiting && task.state != TaskState::running;
  return {.id = task.id,
          .state = task.state,
          .at = task.at,
          .payload = payload_if_valid(task),
          .attempts = task.run ? task.run->attempt : 0,
          .error = task.run ? task.run->error : std::nullopt,
          .finished_at = has_finished ? std::optional(task.due) : std::nullopt};
}

Error no_such_task() { return {Code::not_found, "the job has no task with this id"}; }

}  // namespace hotrow::job
