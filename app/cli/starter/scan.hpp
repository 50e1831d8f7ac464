#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/cli/starter/recipes.hpp"
#include "app/cli/starter/zone.hpp"
#include "hotrow/config.hpp"

namespace hotrow::starter {

// A section of the config, guessed or from a recipe, with the result of validating it.
template <class Settings>
struct Proposal {
  Settings settings;
  std::string refusal;              // why `check` would reject it, and the fix; empty if it would not
  std::vector<std::string> doubts;  // why it may be wrong all the same, each with its fix
  std::optional<Recipe::Section> from_recipe;

  // Whether it is written as settings, and not as comments.
  bool is_active() const { return refusal.empty() && doubts.empty(); }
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
  std::map<std::string, Lines> recipes;  // the notes of each
  std::map<std::string, Proposal<StockConfig>> pools;
  std::map<std::string, Proposal<CounterConfig>> counters;
  std::map<std::string, WorkflowExample> workflows;
};

// Looks for recipes, guesses at every table but hotrow's own, and validates each section as start-up would.
// It only reads.
SchemaScan scan_schema(sql::Connection& connection, const sql::Address& address);

}  // namespace hotrow::starter
