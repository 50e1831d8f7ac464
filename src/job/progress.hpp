// The rules of leases, timeouts and retries, which ticks and tasks share. They are pure.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "job/schedule.hpp"

namespace hotrow::job {

// A job's settings, once they are known to work.
struct Plan {
  std::string name;
  JobConfig config;
  Schedule schedule;
};

// Who asks for a run.
struct Claimant {
  std::string name;      // for the history
  std::string claim_id;  // the same when a claim is repeated; empty if it never is
};

// How far a task, or a job's latest tick, has come.
struct Progress {
  bool operator==(const Progress&) const = default;

  bool is_running() const { return run && !run->finished_at; }
  bool is_in(RunState state, std::int64_t token) const {
    return run && run->token == token && run->state == state;
  }
  bool is_held_by(const Claimant& claimant) const {
    return is_running() && !claim_id.empty() && claim_id == claimant.claim_id;
  }

  std::optional<JobRun> run;  // the latest
  Time leased_until;          // by `run`, while it is running
  std::string claim_id;       // that started `run`
};

// How a run has ended.
struct Outcome {
  RunState state = RunState::succeeded;
  std::optional<std::string> error;
};

// A rule for a run that has started, such as renew() or finish().
using RunRule = std::function<bool(Progress&, Time now)>;

// A failure with a handler's words, which may be of any length and in any encoding.
Outcome failure(std::string_view error);
// The failure of a run that has passed the job's timeout.
Outcome timed_out(const JobConfig& config);

// When the run is followed by another attempt, if it has ended and is.
std::optional<Time> retry_time(const JobConfig& config, const JobRun& run);
// That attempt, before it has started.
JobRun next_attempt(const JobRun& run);

// Makes `run` the latest, under a new lease.
void start(const Plan& plan, Progress& progress, Time now, JobRun run, const Claimant& claimant);
// Ends the run as abandoned if its lease is over.
void expire(Progress& progress, Time now);
// Both are false if the run has ended or another has taken over. A worker's run that has passed its timeout
// fails in place of being renewed.
bool renew(const Plan& plan, Progress& progress, Time now, std::int64_t token);
bool finish(Progress& progress, Time now, std::int64_t token, const Outcome& outcome);

// What the handler of a run is told of it, without a payload.
JobContext context_of(const Plan& plan, const JobRun& run);

}  // namespace hotrow::job
