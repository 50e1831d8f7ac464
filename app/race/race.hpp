// `hotrow race`: runs each strategy of a scenario on real stores, and reports which are correct and how fast.
#pragma once

#include <string>
#include <vector>

#include "app/race/settings.hpp"

namespace hotrow::race {

// What the command line asks the race to run and to print.
struct Plan {
  std::string scenario;
  std::vector<std::string> strategies;  // none for all
  Settings settings;
  bool prints_json = false;
  std::string html_file;
};

// The names that a Plan may have. `scenario` must be one of scenario_names().
std::vector<std::string> scenario_names();
std::vector<std::string> strategy_names(const std::string& scenario);

// Gives the exit status. The plan's names exist, and this process has one thread. Throws BadSetting.
int run(const Plan& plan);

}  // namespace hotrow::race
