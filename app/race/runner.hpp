// What the forked processes of a trial do.
#pragma once

#include <span>

#include "app/race/worker_processes.hpp"

namespace hotrow::race {

// Starts the strategy, and runs this process's share of the workers through each phase.
void run_workers(const WorkerProcesses& processes, const Settings& settings, const Strategy& strategy,
                 std::int64_t process, std::span<const PhaseState> phases);

// Edits the hot row again and again during each phase.
void run_admin(const Settings& settings, const Scenario& scenario, std::span<const PhaseState> phases);

}  // namespace hotrow::race
