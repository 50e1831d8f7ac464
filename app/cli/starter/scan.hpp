#pragma once

#include <map>
#include <string>
#include <vector>

#include "app/cli/starter/zone.hpp"
#include "hotrow/config.hpp"

namespace hotrow::starter {

// A guessed section of the config, with the result of validating it.
template <class Settings>
struct Proposal {
  Settings settings;
  std::string refusal;  // why `check` would reject it, and the fix; empty if it would not
};

// A column that looks like a status, from which the user can write a workflow.
struct WorkflowExample {
  WorkflowConfig settings;
  bool is_numbered = false;       // whether the states are stored as integers
  std::vector<std::string> seen;  // some of the values that the column has now
};

// By the name for its section.
struct SchemaScan {
  ZoneGuess zone;
  std::map<std::string, Proposal<StockConfig>> pools;
  std::map<std::string, Proposal<CounterConfig>> counters;
  std::map<std::string, WorkflowExample> workflows;
};

// Guesses at every table but hotrow's own, and validates each guess as start-up would. It only reads.
SchemaScan scan_schema(sql::Connection& connection, const sql::Address& address);

}  // namespace hotrow::starter
