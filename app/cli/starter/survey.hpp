#pragma once

#include <map>
#include <string>
#include <vector>

#include "app/cli/starter/zone.hpp"
#include "hotrow/config.hpp"

namespace hotrow::starter {

template <class Settings>
struct Proposal {
  Settings settings;
  std::string obstacle;  // why `check` would reject it, with the mend; empty if it would not
};

struct WorkflowSketch {
  WorkflowConfig settings;
  bool is_numbered = false;       // whether the states are stored as integers
  std::vector<std::string> seen;  // some of the values that the column has now
};

// By the name for its section.
struct Survey {
  ZoneGuess zone;
  std::map<std::string, Proposal<StockConfig>> pools;
  std::map<std::string, Proposal<CounterConfig>> counters;
  std::map<std::string, WorkflowSketch> workflows;
};

// Guesses at every table but hotrow's own, and holds each guess to the rules of start-up. It only reads.
Survey survey(sql::Connection& connection, const sql::Address& address);

}  // namespace hotrow::starter
