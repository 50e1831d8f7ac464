// What the forked processes of a heat do.
#pragma once

#include <span>

#include "app/race/crew.hpp"

namespace hotrow::race {

// Starts the strategy, and runs this process's share of the workers through each lap.
void run_workers(const Crew& crew, const Settings& settings, const Strategy& strategy, std::int64_t process,
                 std::span<const Board> boards);

// Edits the hot row again and again during each lap.
void run_admin(const Settings& settings, const Scenario& scenario, std::span<const Board> boards);

}  // namespace hotrow::race
