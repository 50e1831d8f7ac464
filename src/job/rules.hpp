// What happens to a job's ticks, decided from its stored state and the database's time alone.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "job/progress.hpp"

namespace hotrow::job {

// What the database stores of one job's ticks, and all instances share.
struct State : Progress {
  bool operator==(const State&) const = default;

  Time since;  // ticks up to here are done with
  bool paused = false;
  bool requested = false;   // a run has been asked for, and has not started
  std::string traceparent;  // of the latest call that asked for one
  std::optional<JobRun> previous;
};

enum class Command { run, pause, resume };

// The command's name, as it is stored.
std::string_view to_string(Command command);

// When a claim can next succeed: the time of a tick, a retry or a takeover.
std::optional<Time> due(const Plan& plan, const State& state);

// Starts a run if one is due, as `state.run`, and says whether it did. The same claim again gets the same
// run.
bool claim(const Plan& plan, State& state, Time now, const Claimant& claimant);

// Requests a run, pauses or resumes. The ticks that passed during a pause are skipped.
void apply_command(State& state, Time now, Command command);

// The state as the API shows it. A paused job has no next tick.
JobStatus status_of(const Plan& plan, const State& state);

}  // namespace hotrow::job
