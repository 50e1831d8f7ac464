// What a table is likely to hold, by its columns' names and types. Nothing here touches a database.
#pragma once

#include <optional>
#include <vector>

#include "hotrow/config.hpp"
#include "sql/table.hpp"

namespace hotrow::starter {

// Returns a pool's settings, or nothing if the table does not look like stock.
std::optional<StockConfig> guess_stock(const sql::Table& table);
// Returns a counter for each integer column that is named like a count.
std::vector<CounterConfig> guess_counters(const sql::Table& table);
// With no states and no actions, which no schema tells.
std::optional<WorkflowConfig> guess_workflow(const sql::Table& table);

}  // namespace hotrow::starter
