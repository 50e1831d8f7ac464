#pragma once

#include <functional>
#include <optional>
#include <string>

#include "app/race/phase_state.hpp"

namespace hotrow::race {

// How one strategy did.
struct TrialResult {
  struct Run {
    Measures measures;
    FinalCounts counts;
    Judgement judgement;
  };

  std::string_view strategy;
  std::string_view how;
  std::optional<Run> run;
  bool has_failed = false;  // without a run and a failure, it was skipped
  std::string reason;       // for there being no run
};

// Told every few milliseconds how many timed requests have been answered. It ends the trial by throwing.
using Progress = std::function<void(std::int64_t answered)>;

// Runs one strategy on fresh scratch tables, and removes all that it made, however it ends. A failure, also
// of the clean-up, is in the result. It forks: see WorkerProcesses.
TrialResult run_trial(const Settings& settings, const Scenario& scenario, const Strategy& strategy,
                      const Progress& progress);

}  // namespace hotrow::race
