#pragma once

#include <functional>
#include <optional>
#include <string>

#include "app/race/board.hpp"

namespace hotrow::race {

// How one strategy did.
struct Standing {
  struct Run {
    Measures measures;
    Books books;
    Judgement judgement;
  };

  std::string_view strategy;
  std::string_view how;
  std::optional<Run> run;
  bool has_failed = false;  // without a run and a failure, it was skipped
  std::string reason;       // for there being no run
};

// Told every few milliseconds how many timed requests have been answered. It ends the heat by throwing.
using Progress = std::function<void(std::int64_t answered)>;

// Runs one strategy on fresh scratch tables, and removes all that it made, however it ends. It throws only if
// something is left behind. It forks: see Crew.
Standing run_heat(const Settings& settings, const Scenario& scenario, const Strategy& strategy,
                  const Progress& progress);

}  // namespace hotrow::race
