// The JSON of jobs, as the routes return it and as a `post` job sends it. These functions are pure.
#pragma once

#include "base/json.hpp"
#include "hotrow/job.hpp"

namespace hotrow::job {

inline json::Value payload_json(const std::optional<std::string>& payload) {
  return payload ? json::raw(*payload) : json::Value();
}

inline json::Value to_json(const JobContext& context) {
  json::Object body{{"job", json::from(context.job)},
                    {"tick", json::from(context.tick)},
                    {"attempt", context.attempt},
                    {"token", context.token},
                    {"payload", payload_json(context.payload)}};
  if (context.id) body["id"] = json::from(context.id);
  return body;
}

inline json::Value to_json(const ClaimedRuns::Run& run) {
  json::Value value = to_json(run.context);
  json::Object& body = value.as_object();
  body["id"] = json::from(run.context.id);
  body["handle"] = json::from(run.handle);
  body["traceparent"] = run.context.traceparent.empty() ? json::Value() : json::from(run.context.traceparent);
  return value;
}

inline json::Value to_json(const Task& task) {
  return json::Object{{"id", json::from(task.id)},
                      {"state", json::from(to_string(task.state))},
                      {"at", json::from(task.at)},
                      {"payload", payload_json(task.payload)},
                      {"attempts", task.attempts},
                      {"error", json::from(task.error)},
                      {"finished_at", json::from(task.finished_at)},
                      {"replayed", task.replayed}};
}

inline json::Value to_json(const TaskCounts& counts) {
  return json::Object{{"due", counts.due},
                      {"running", counts.running},
                      {"failed", counts.failed},
                      {"oldest_due", json::from(counts.oldest_due)}};
}

inline json::Value to_json(const JobRun& run) {
  return json::Object{{"tick", json::from(run.tick)},
                      {"attempt", run.attempt},
                      {"token", run.token},
                      {"manual", run.manual},
                      {"state", json::from(to_string(run.state))},
                      {"instance", json::from(run.instance)},
                      {"started_at", json::from(run.started_at)},
                      {"finished_at", json::from(run.finished_at)},
                      {"error", json::from(run.error)}};
}

inline json::Value to_json(const JobStatus& status) {
  return json::Object{{"name", json::from(status.name)},
                      {"paused", status.paused},
                      {"next_tick", json::from(status.next_tick)},
                      {"next_retry", json::from(status.next_retry)},
                      {"running", status.running ? to_json(*status.running) : json::Value()},
                      {"last_run", status.last_run ? to_json(*status.last_run) : json::Value()},
                      {"tasks", status.tasks ? to_json(*status.tasks) : json::Value()}};
}

}  // namespace hotrow::job
