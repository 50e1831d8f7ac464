// What happens to a job, decided from its stored state and the database's time alone.
#pragma once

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

// What the database stores of one job, and all instances share.
struct State {
  bool operator==(const State&) const = default;
  // Whether the run with this token is still the job's.
  bool is_running(std::int64_t token) const { return run && run->token == token && !run->finished_at; }

  Time since;  // ticks up to here are done with
  bool paused = false;
  bool requested = false;   // a run has been asked for, and has not started
  std::string traceparent;  // of the latest call that asked for one
  Time leased_until;        // by `run`, while it is running
  std::optional<JobRun> run;
  std::optional<JobRun> previous;
};

// How a run has ended.
struct Outcome {
  RunState state = RunState::succeeded;
  std::optional<std::string> error;
};

enum class Command { run, pause, resume };

// The command's name, as it is stored.
std::string_view to_string(Command command);

// When a claim can next succeed: the time of a tick, a retry or a takeover.
std::optional<Time> due(const Plan& plan, const State& state);

// Starts a run if one is due, as `state.run`, and says whether it did.
bool claim(const Plan& plan, State& state, Time now, const std::string& instance);
// Both are false, and change nothing, if the run has ended or another has taken over.
bool renew(const Plan& plan, State& state, Time now, std::int64_t token);
bool finish(State& state, Time now, std::int64_t token, const Outcome& outcome);

// Requests a run, pauses or resumes. The ticks that passed during a pause are skipped.
void apply_command(State& state, Time now, Command command);

// The state as the API shows it. A paused job has no next tick.
JobStatus status_of(const Plan& plan, const State& state);

}  // namespace hotrow::job
