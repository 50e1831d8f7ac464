// The recipes of examples/recipes, which are built into the program. Nothing here touches a database.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "app/cli/starter/toml.hpp"
#include "hotrow/config.hpp"
#include "sql/table.hpp"

namespace hotrow::starter {

// A recipe, with the table names of one installation of its application.
struct Recipe {
  // One pool or one counter.
  struct Section {
    Config config;       // has only this section
    Lines comments;      // what stands above its header
    Lines settings;      // what stands below it
    std::string misfit;  // a table or a column that the installation lacks; empty if there is none
  };

  std::string name;
  Lines notes;  // what the application must stop doing, and so on
  std::vector<Section> sections;
};

// Returns a recipe for each table prefix under which the database has the tables of the recipe's first
// section, each with every column that the recipe's schema.sql gives it.
std::vector<Recipe> find_recipes(std::span<const sql::Table> tables);

}  // namespace hotrow::starter
