// The JSON of jobs, as the routes return it and as a `post` job sends it. These functions are pure.
#pragma once

#include "base/json.hpp"
#include "hotrow/job.hpp"

namespace hotrow::job {

inline json::Value to_json(const JobContext& context) {
  return json::Object{{"job", json::from(context.job)},
                      {"tick", json::from(context.tick)},
                      {"attempt", context.attempt},
                      {"token", context.token},
                      {"payload", context.payload ? json::raw(*context.payload) : json::Value()}};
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
                      {"last_run", status.last_run ? to_json(*status.last_run) : json::Value()}};
}

}  // namespace hotrow::job
