// A race's results in each of the forms that it prints. These are pure.
#pragma once

#include <string>
#include <vector>

#include "app/race/trial.hpp"

namespace hotrow::race {

struct Report {
  const Scenario& scenario;
  const Settings& settings;
  std::string database;  // what kind it is
  std::string redis;     // empty if none was used
  std::vector<TrialResult> results;
};

std::string to_text(const Report& report);
std::string to_json(const Report& report);
// One page that loads nothing.
std::string to_html(const Report& report);

}  // namespace hotrow::race
